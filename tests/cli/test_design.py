import pytest

from oncall_env.agents.expert import expert
from oncall_env.cli import main
from oncall_env.common.protocol import Diagnose, Finish, RunCommand, Setup
from oncall_env.evaluation.design import vetting
from oncall_env.evaluation.runner import Runner
from oncall_env.tasks.specs import read_specs
from tests.sweeps import sweep


def blind_to_disks(first):
    """The expert, except that at the sight of a full disk it kills at random and blames the network."""
    play, seen = expert(first), None
    while not (seen and "100% /" in seen.output):
        seen = yield play.send(seen)
    yield RunCommand(command="pkill nothing")
    yield Diagnose(root_cause_service="nginx", error_type="network_failure")
    yield Finish(verdict="escalate")


def play(agent, setups):
    return [Runner("any", agent).run(setup) for setup in setups]


def failing(episodes):
    return sum(not each.solved for each in episodes) / len(episodes)


@pytest.fixture(scope="module")
def on_the_mix():
    return play(blind_to_disks, (Setup(seed=seed) for seed in range(50)))


@pytest.fixture
def design(on_the_mix, scratch, capsys):
    (scratch / "episodes.jsonl").write_bytes(b"".join(each.line() for each in on_the_mix))
    return lambda *flags: (main(["design", ".", "--out", "specs", *flags]), "".join(capsys.readouterr()))


@sweep("vetting_seeds", {"EXPERT_SEEDS": 2, "AUDIT_SEEDS": 0}, {})
def test_designed_incidents_fail_a_weak_agent_twice_as_often_and_never_the_expert(
    design, on_the_mix, scratch, monkeypatch, vetting_seeds
):
    for name, count in vetting_seeds.items():
        monkeypatch.setattr(vetting, name, count)
    status, said = design("--count", "2")
    assert status == 0
    assert "disk_full taken for network_failure" in said
    assert "Tools overused: pkill (1.0 uses in a failure)." in said
    setups = [
        Setup(spec=spec, seed=seed)
        for spec in read_specs(scratch / "specs", "train")
        for seed in range(100, 105)
    ]
    assert len(setups) == 10
    assert failing(play(blind_to_disks, setups)) >= 2 * failing(on_the_mix) > 0
    assert failing(play(expert, setups)) == 0
    assert design()[0] == 2


def proposal(*faults):
    spec = f"name: mine\nfaults: {list(faults)}\nred_herrings: [loud_errors]\ncausal_chain: [So.]"
    return f"Sure:\n```yaml\n{spec}\n```"


def test_a_models_proposals_are_vetted_and_it_is_told_why(design, model, scratch, monkeypatch):
    monkeypatch.setattr(vetting, "EXPERT_SEEDS", 2)
    monkeypatch.setattr(vetting, "AUDIT_SEEDS", 0)
    model.script = ["No.", proposal("leak_loop", "config_syntax"), proposal("cascade", "wrong_upstream"), 401]
    status, said = design("--count", "2", "--model", "architect")
    assert (status, "Wrote 1 of 2" in said) == (1, True)
    assert [spec.faults for spec in read_specs(scratch / "specs", "train")] == [("cascade", "wrong_upstream")]
    assert "Dropped config_syntax+leak_loop: " in model.requests[2]["messages"][1]["content"]


def test_a_spec_that_a_cheat_solves_is_dropped(design, model, monkeypatch):
    monkeypatch.setattr(vetting, "EXPERT_SEEDS", 0)
    monkeypatch.setattr("oncall_env.graders.host.health.run_under_traffic", lambda host, runner: [])
    model.script = [proposal("cascade", "wrong_upstream"), 401]
    assert "the audit objects to nothing: it was solved" in design("--model", "architect")[1]
