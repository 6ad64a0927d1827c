"""Dials, from each way in to the transcript and the report."""

import io
import json

import httpx
import pytest

from oncall_env import Dials, Episode, OncallEnv, OncallTools, Setup, TextEnv
from oncall_env.cli import main
from oncall_env.common.difficulty import difficulty_of
from oncall_env.common.rng import Streams
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.host.provision.blueprint import Needs, draw_blueprint
from oncall_env.host.runtimes import RUNTIMES
from oncall_env.host.site import Role
from oncall_env.integrations.rows import incidents
from oncall_env.tasks.catalogue import HeldOut, stage_incident
from oncall_env.tasks.specs import BadSpec, incident_of, parse_spec, write_spec

pytestmark = pytest.mark.usefixtures("scratch")

SPEC = b"name: a\nfaults: [cascade, wrong_upstream]\nred_herrings: busy_job\ncausal_chain: So.\n"
FEW, MANY = ({"task_id": "false_alarm", "seed": 0, "dials": {"services": count}} for count in (2, 6))


def evaluate(out, *flags):
    return main(
        ["eval", "--agent", "bluffer", "--tasks", "false_alarm", "--seeds", "0", "--out", out, *flags]
    )


def test_a_setups_dials_win_over_its_specs_and_leave_the_others():
    spec = parse_spec(SPEC + b"dials: {services: 6, noise: 3}")

    def shape(dials):
        site = incident_of(Setup(spec=spec, seed=0, difficulty=0, dials=dials)).world.site
        return len(site.own), len(site.approved_jobs)

    (many, jobs), fewer = shape(None), shape(Dials(services=4))
    assert (many, fewer) == (6, (4, jobs))
    assert jobs > shape(Dials(noise=0))[1]


@pytest.mark.parametrize(("dials", "number"), [(b"", 1), (b"dials: {twins: 0}", 2)])
def test_only_a_spec_with_dials_is_format_2(scratch, dials, number):
    spec = parse_spec(SPEC + dials)
    written = write_spec(spec, scratch).read_bytes()
    assert (spec.format, parse_spec(written), b"dials" in written) == (number, spec, bool(dials))


def test_dials_of_which_none_is_set_are_no_dials():
    assert Setup(task_id="easy", dials={"noise": None}) == Setup(task_id="easy")


def test_a_held_out_runtime_is_refused_outside_test(monkeypatch):
    monkeypatch.setattr(type(RUNTIMES["node"]), "held_out", True)
    with pytest.raises(HeldOut, match="node is held out"):
        Episode(Setup(dials={"runtimes": "node"}))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"dials": {"runtimes": ["node", "cobol"]}}, "Unknown runtime 'cobol'. There are"),
        ({"dials": {"proxies": "caddy"}}, "Unknown proxy 'caddy'. There are"),
        ({"task_id": "cluster", "dials": {"noise": 0}}, "Dials are for a host"),
        ({"task_id": "easy", "dials": {"noise": 0}}, "Dials are for a host"),
        ({"dials": {"services": 7}}, "less than or equal to 6"),
        ({"dials": {"noise": 4}}, "less than or equal to 3"),
        ({"dials": {"volume": 11}}, "Extra inputs"),
    ],
)
def test_bad_dials_are_refused_with_the_cause(server_url, body, cause):
    reply = httpx.post(f"{server_url}/reset", json=body, headers={"X-Session-Id": "dials"})
    assert (reply.status_code, cause in reply.text) == (422, True), reply.text


def test_a_websocket_and_tools_take_them(server_url):
    with OncallEnv(base_url=server_url).sync() as client:
        few, many = (client.reset(**each).observation.available_services for each in (FEW, MANY))
        with pytest.raises(RuntimeError, match="Unknown proxy"):
            client.reset(dials={"proxies": "caddy"})
    assert len(many) > len(few)
    with TextEnv(server_url) as env, OncallTools() as tools:
        assert tools.reset(**MANY) == env.reset(**MANY)[-1]["content"] != env.reset(**FEW)[-1]["content"]


def test_a_run_keeps_them_and_is_neither_resumed_nor_paired_with_others(scratch, capsys):
    flags = ["--dial", "services=5,6", "--dial", "twins=0"]
    assert evaluate("turned", *flags) == evaluate("turned", *flags) == evaluate("plain") == 0
    assert "Reused 1 of 1" in capsys.readouterr().err
    [turned], [plain] = (read_transcripts(scratch / each / "episodes.jsonl") for each in ("turned", "plain"))
    assert (turned.format, turned.dials, plain.format) == (2, Dials(services=(5, 6), twins=0), 1)
    assert b"dials" not in plain.line()
    assert (main(["replay", "turned/episodes.jsonl"]), evaluate("turned")) == (0, 2)
    capsys.readouterr()
    assert main(["report", "turned", "plain", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["paired"] == []
    assert set(report["runs"]["turned"]["solved_by_stack"]) == set(map(" ".join, turned.grade.stack.items()))


@pytest.mark.parametrize("dial", ["services", "volume=11", "services=many", "noise=1,2"])
def test_a_mistyped_flag_is_refused(dial, capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate("run", "--dial", dial)
    assert "argument --dial" in capsys.readouterr().err


def test_eval_refuses_before_it_plays(scratch, capsys):
    assert evaluate("run", "--dial", "proxies=caddy") == 2
    assert "Unknown proxy" in capsys.readouterr().err
    assert not (scratch / "run").exists()


def test_play_says_how_to_have_the_same_again(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("exit\n"))
    assert main(["play", "false_alarm", "--seed", "0", "--dial", "services=2,3"]) == 0
    assert "--difficulty 2 --dial services=2,3" in capsys.readouterr().out


def test_with_dials_all_tasks_are_all_of_a_hosts():
    names = {each.task_id for each in incidents("all", 1, "train", 2, Dials(noise=0))}
    assert ({"host", "disk_full"} <= names, {"cluster", "easy"} & names) == (True, set())
    with pytest.raises(BadSpec):
        incidents("easy", 1, "train", 2, Dials(noise=0))


def test_the_stack_names_the_runtime_of_the_service_at_fault():
    runtimes = set()
    for seed in range(8):
        incident = stage_incident("descriptor_limit", seed, "test", 3)
        by_name = {each.name: each.runtime for each in incident.world.site.own.values()}
        assert incident.stack["runtime"] == by_name[incident.truth[0].service]
        runtimes.add((incident.stack["runtime"], incident.world.site.stack["runtime"]))
    assert any(culprits != applications for culprits, applications in runtimes)


def test_a_fault_gets_a_held_out_runtime_only_in_the_split_test():
    def runtime(split, *needed):
        blueprint = draw_blueprint(Streams(0, split), difficulty_of(0), Needs(runtimes=needed))
        return blueprint.runtimes[Role.APP]

    assert [runtime(split, "jvm", "python") for split in ("train", "test")] == ["python", "jvm"]
    assert Needs(runtimes=("jvm",)).are_held_out and not Needs(runtimes=("jvm", "node")).are_held_out
    with pytest.raises(ValueError, match="'cobol', which is no runtime"):
        runtime("test", "cobol")
