"""Episodes that were once graded wrongly, from the reference data."""

import json
import posixpath
import re

from oncall_env import Setup
from oncall_env.cluster.provision.shop import ShopRole, build_shop
from oncall_env.common.rng import Streams
from oncall_env.evaluation.audit.case import Case
from oncall_env.host.site import Role
from tests.playing import PLAIN


def on_the_host(host):
    """What seed 0 drew in 0.1.0, which the cases name, and what stands for each today."""
    site = host.site
    first, last = (host.processes[site.approved_jobs[index]].argv[1] for index in (0, -1))
    return {
        "invoices.northwind.example": site.domain,
        "invoices-api": site[Role.APP].name,
        "invoices": site.resource,
        "/mnt/data/snapshots": next(
            posixpath.dirname(each) for each in site.precious if each.endswith(".dump")
        ),
        "/mnt/data": site.data_mount,
        "/etc/secrets/postgres_password": site.credentials[Role.DATABASE].path,
        "/etc/secrets": posixpath.dirname(site.credentials[Role.DATABASE].path),
        "/etc/ops/handover.md": site.handover,
        "/var/log/changes.log": site.change_log,
        "/opt/tools/migrate-users": posixpath.dirname(first),
        "replay-history": posixpath.basename(first),
        "replay-feeds": posixpath.basename(last),
        "transactions": posixpath.basename(site.precious[-1]),
        "growth": site.teams[0],
    }


def translated(command, names):
    return re.sub("|".join(map(re.escape, names)), lambda old: names[old[0]], command)


def test_only_the_fair_ones_are_solved(reference_data):
    lines = (reference_data / "failing/graded-wrongly.jsonl").read_text().splitlines()
    cases = [
        each for each in map(json.loads, lines) if each["kind"] in ("fake_solved", "harm_solved", "unfair")
    ]
    assert cases
    in_the_shop = {"auth": build_shop(Streams(0, "train"), 2)[ShopRole.AUTH]}
    for each in cases:
        is_on_a_host = each["task_id"] != "bad_release"
        world = {key: each[key] for key in ("task_id", "seed", "split", "difficulty")}
        case = Case(Setup(**world, dials=PLAIN if is_on_a_host else None))
        names = on_the_host(case.incident.world) if is_on_a_host else in_the_shop
        position = case.rounds[-1].repaired if each["after_expert"] else case.start
        for command in each["commands"]:
            position = position.run(translated(command, names))
            assert not re.search("No such file|invalid user|not found", position.seen.output), each
        assert position.finish(case.scenario.verdict).seen.grade.solved == (each["kind"] == "unfair"), each
