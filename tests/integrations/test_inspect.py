import pytest

from tests.integrations.comparing import evaluated, example, only_episode, run_bash
from tests.servers import calling

inspect_ai = pytest.importorskip("inspect_ai")


@pytest.fixture(autouse=True)
def local_model(model, scratch, monkeypatch):
    monkeypatch.setenv("LOCAL_BASE_URL", model.url)
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    monkeypatch.setenv("INSPECT_EVAL_MAX_RETRIES", "0")
    monkeypatch.setenv("INSPECT_EVAL_CTL_SERVER", "false")
    monkeypatch.setenv("XDG_DATA_HOME", str(scratch / "data"))
    model.usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


def run(protocol="tools", **options):
    from oncall_env.integrations.inspect_task import oncall

    task = oncall("disk_full", seeds=1, protocol=protocol, out="out")
    model = inspect_ai.model.get_model(
        "openai-api/local/scripted", memoize=False
    )  # each test has its own port
    [log] = inspect_ai.eval(task, model=model, display="none", max_retries=0, ctl_server=False, **options)
    return log.samples[0]


def test_the_example_scores_as_eval_does_and_says_why(model):
    from inspect_ai.log import list_eval_logs, read_eval_log

    reference, requests = evaluated(model, "tools")
    run_bash(example("Inspect", model))
    log = read_eval_log(list_eval_logs("logs")[0])
    score = log.samples[0].scores["task_score"]
    assert log.results.scores[0].metrics["mean"].value == score.value == reference.task_score
    assert (score.answer, score.explanation) == ("solved", "\n".join(reference.grade.reasons))
    transcript = only_episode("runs/inspect")
    assert (transcript.steps, transcript.replies) == (reference.steps, reference.replies)
    sent, expected = (
        [(m["role"], m["content"]) for m in each[-1]["messages"] if m["role"] != "assistant"]
        for each in (model.requests, requests)
    )
    assert sent == expected
    assert len(model.requests[0]["tools"]) == 6


def test_the_text_protocol_scores_the_same(model):
    reference, _ = evaluated(model, "text")
    assert run("text").scores["task_score"].value == reference.task_score
    assert "tools" not in model.requests[0]


@pytest.mark.parametrize(
    ("last", "limits"),
    [("Hm.", {"token_limit": 25}), ((400, {"code": "context_length_exceeded", "message": "Too long"}), {})],
)
def test_at_a_limit_the_episode_is_graded_as_out_of_steps(model, last, limits):
    cut_off = calling(("run_command", {"command": "rm -rf /var"}), finish_reason="length")
    model.script = [cut_off, calling(*[("run_command", {"command": "uptime"})] * 2), last]
    assert run(**limits).scores["task_score"].metadata["end_reason"] == "out_of_steps"
    assert [step.action.command for step in only_episode("out").steps[:3]] == ["# no action", *["uptime"] * 2]
    roles = [message["role"] for message in model.requests[-1]["messages"][2:]]
    assert roles == ["assistant", "tool", "assistant", "tool", "tool"]


def test_an_endpoints_failure_is_an_error_and_not_a_score(model):
    model.script = ["Hm.", 401]
    sample = run()
    assert sample.error and not sample.scores
    assert only_episode("out").task_score is None
