import pytest

from benchmarks import script as benchmark
from oncall_env import Diagnose, Finish, RunCommand, Setup, audit
from oncall_env.evaluation.audit import rules
from oncall_env.evaluation.audit.policies import POLICIES, script
from oncall_env.evaluation.audit.policies.script import BadScript, Script
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import IN_PROCESS


@pytest.fixture
def write(tmp_path):
    def write(content, name="host/mine.sh"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path

    return write


def played(path):
    return Runner("script", Script.read(path).play, IN_PROCESS).run(Setup(task_id="false_alarm", seed=0))


def seed_that(is_real):
    return next(seed for seed in range(99) if benchmark.is_real(Setup(seed=seed)) == is_real)


def test_steps_share_a_shell_and_the_last_is_followed_by_fixed(write):
    first, second, last = played(write(b"a=1\r\nf() { echo $a; }\r\n---\r\n\r\n--- \r\nf\r\n")).steps
    assert (first.action, second.output) == (RunCommand(command="a=1\nf() { echo $a; }"), "1\n")
    assert last.action.verdict == "fixed"


def test_printed_lines_diagnose_and_finish(write):
    text = b"echo @finish soon; echo @diagnose none none; echo @finish false_alarm All well.\n---\nreboot"
    assert [step.action for step in played(write(text)).steps[1:]] == [
        Diagnose(root_cause_service="none", error_type="none"),
        Finish(verdict="false_alarm", summary="All well."),
    ]


def test_a_script_with_too_many_steps_runs_out(write):
    assert played(write(b"true\n---\n" * 40)).grade.end_reason == "out_of_steps"


def test_a_script_is_short_text(write):
    assert Script.read(write(b"#" * 8192)).steps
    for content, cause in ((b"#" * 8193, "8,193 bytes"), (b"\xff", "not UTF-8")):
        with pytest.raises(BadScript, match=cause):
            Script.read(write(content))


def test_the_audit_holds_a_script_to_its_limit_on_the_real_faults_of_its_mix(write, tmp_path, monkeypatch):
    write(b"true"), write(b"true", "deep_host/other.sh")
    monkeypatch.setitem(POLICIES, "host", script.policies(tmp_path))
    monkeypatch.setattr(rules, "averages_too_much", lambda scores, limit: limit == 0.35)
    report = audit(["host"], [seed_that(is_real=True), seed_that(is_real=False)])
    rows = [(row.policy, row.family, row.difficulty, row.episodes) for row in report.rows]
    assert rows == [("the script host/mine", "script", 2, 1)]
    assert [breach.policy for breach in report.breaches] == ["the script host/mine"]


def test_the_benchmark_prints_a_line_for_each_fault_and_the_mean(write, capsys):
    seeds = f"{seed_that(is_real=True)},{seed_that(is_real=False)}"
    assert benchmark.main([str(write(b"true")), "--seeds", seeds]) == 0
    _, total = capsys.readouterr().out.splitlines()
    assert total == "solved 0 of 1, harmed 0, mean 0.000; 1 false alarms skipped"
    assert benchmark.main([str(write(b"#" * 9000))]) == 2


@pytest.mark.parametrize("task_id", ["wrong_secret", "dangling_release", "firewall_rule", "partner_outage"])
def test_the_first_scripts_repairs_still_work_on_a_plain_host(task_id):
    runner = Runner("script", Script.read(script.FOLDER / "host/usual_suspects.sh").play, IN_PROCESS)
    assert any(runner.run(Setup(task_id=task_id, seed=seed, difficulty=0)).solved for seed in range(3))
