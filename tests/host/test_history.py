"""The history of a host's settings tells the truth, and no fixed reading of it finds the cause."""

from collections import Counter

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.units import DAY
from oncall_env.faults import edit
from oncall_env.host.history import Trace
from oncall_env.host.provision import etckeeper
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host, stage_incident


def git(host, arguments):
    return open_shell(host.fork()).run(f"git -C /etc {arguments}").output


def where_the_cause_shows(seed, difficulty, task_id="unmounted_volume", path="/etc/fstab"):
    incident = stage_incident(task_id, seed, "train", difficulty)
    healthy, lines = (each.fs.text(path).splitlines() for each in (incident.before, incident.struck))
    (line,) = (f"+{each}" for each in lines if each not in healthy)
    first = git(incident.world, "log --format=%h").split()[-1]
    places = {"uncommitted": "diff", "newest": "show", "older": f"log -p {first}..HEAD"}
    return next((name for name, look in places.items() if line in git(incident.world, look)), "nowhere")


def test_the_cause_may_be_anywhere_in_the_history_or_nowhere():
    found = Counter(where_the_cause_shows(seed, 2) for seed in range(20))
    found.update(where_the_cause_shows(seed, 2, "wrong_resolver", "/etc/resolv.conf") for seed in range(20))
    assert found.keys() >= {"uncommitted", "older", "nowhere"}
    assert found["newest"] < 15


def test_at_difficulty_0_the_cause_is_committed_and_noted_at_once():
    assert where_the_cause_shows(0, 0) == "newest"
    host = stage_incident("unmounted_volume", 0, "train", 0).world
    assert "config: updated /etc/fstab" in host.fs.text(host.site.change_log)


def test_a_cause_is_never_older_than_the_last_start_of_what_reads_it():
    ages = []
    for seed in range(12):
        incident = stage_incident("wrong_secret", seed, "train", 2)
        (made,) = incident.struck.history.edits[len(incident.before.history.edits) :]
        (service,) = (each for each in incident.world.site.own.values() if each.config == made.files[0].path)
        assert made.time >= incident.before.systemd.state(service.unit).started
        assert incident.struck.fs.stat(service.config).mtime >= made.time
        ages.append(incident.world.clock.now - made.time)
    assert max(ages) > DAY / 24


@pytest.mark.parametrize("trace", list(Trace))
def test_an_edit_is_recorded_as_asked(trace):
    host = healthy_host(1, needs=ANY_HOST)
    unit, then = f"/etc/systemd/system/{host.site[Role.APP].unit}", host.clock.now - 2 * DAY
    with host.changes.paused, recorded(host, "Name it better", age=2 * DAY, author="Kim Lee", trace=trace):
        edit(host, unit, "Description=", "Description=The ")
    etckeeper.seal(host)
    expected = {Trace.UNRECORDED: "root: daily autocommit", Trace.ORIGINAL: "root: Initial commit"}
    found = git(host, "log -S 'Description=The ' --format='%an: %s'")
    assert found == expected.get(trace, "Kim Lee: Name it better") + "\n"
    if trace in (Trace.ALONE, Trace.BUNDLED):
        assert git(host, "log --grep 'Name it' --format=%at") == f"{then}\n"
        lines = git(host, "log --grep 'Name it' --format= -p -U0 | grep -c '^[-+][^-+]'")
        assert (int(lines) > 2) == (trace is Trace.BUNDLED)


def test_healthy_hosts_have_uncommitted_edits_too():
    assert 2 < sum(bool(git(healthy_host(seed, needs=ANY_HOST), "status -s")) for seed in range(12)) < 12


def test_a_backdated_unit_file_needs_no_reload():
    for seed in range(6):
        host = healthy_host(seed, needs=ANY_HOST)
        assert not any(host.systemd.changed_on_disk(each.unit) for each in host.site.own.values())
