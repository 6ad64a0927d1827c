import json
import threading

import pytest

from oncall_env.agents.chat import ChatAgent
from oncall_env.agents.endpoint import Endpoint
from oncall_env.agents.expert import expert
from oncall_env.agents.interpretation import NO_ACTION
from oncall_env.agents.prompt import size_of
from oncall_env.agents.team.coordinator import Team
from oncall_env.agents.team.roles import ROLE_NAMES
from oncall_env.agents.verbs import write_action
from oncall_env.cli import main
from oncall_env.common.protocol import Setup
from oncall_env.common.settings import ModelSettings
from oncall_env.evaluation.runner import Runner

SETUP = Setup(task_id="port_conflict", seed=918273645)
ROUTER = "https://router.huggingface.co/v1"


def play(**overrides):
    settings = ModelSettings(**overrides)
    return Runner("chat", ChatAgent(Endpoint(settings), settings.context_chars)).run(SETUP)


def test_a_model_that_writes_what_the_expert_does_scores_the_same(model):
    reference = Runner("expert", expert).run(SETUP)
    model.script = [f"Next:\n```bash\n{write_action(step.action)}\n```" for step in reference.steps]
    transcript = play()
    assert transcript.solved
    assert transcript.task_score == reference.task_score


def test_the_model_sees_each_output_but_not_the_task_the_seed_or_rewards(model):
    model.script = ["<think>hmm</think>echo first", "uptime"]
    transcript = play()
    messages = model.requests[-1]["messages"]
    assert [message["role"] for message in messages] == ["system", "user", *["assistant", "user"] * 2]
    assert transcript.task_description.strip() in messages[1]["content"]
    assert [message["content"] for message in messages[2:4]] == ["echo first", "first\n[steps left: 29]"]
    for secret in SETUP.task_id, str(SETUP.seed), "reward":
        assert secret not in json.dumps(model.requests)


@pytest.mark.parametrize("reply", ["I am not sure.", "", None])
def test_a_reply_without_an_action_gets_a_hint_and_uses_a_step(model, reply):
    model.script = [reply]
    assert play().steps[0].action == NO_ACTION
    *_, said, told = model.requests[-1]["messages"]
    assert said["content"]
    assert "no action" in told["content"] and "steps left: 29" in told["content"]


def test_a_model_that_never_acts_runs_out_of_steps(model):
    model.script = ["Hello!"] * 30
    transcript = play()
    assert (transcript.grade.end_reason, transcript.solved) == ("out_of_steps", False)


def test_old_output_is_trimmed_to_the_context(model):
    model.script = ["ps aux"]
    play()
    room = size_of(model.requests[-1]["messages"]) + 1000  # for the page and one listing, but not two
    model.script = ["ps aux"] * 12
    play(context_chars=room)
    messages = model.requests[-1]["messages"]
    assert sum(len(message["content"]) for message in messages) <= room
    assert messages[3]["content"] == "[output trimmed]"


def test_a_busy_endpoint_is_asked_again(model):
    model.script = [429, 503, "finish escalate"]
    transcript = play()
    assert (transcript.error, len(transcript.steps), len(model.requests)) == (None, 1, 3)


@pytest.mark.parametrize("answer", [401, 500, b'{"choices": []}', b"<html>", b'{"choices": [{}]}'])
def test_an_endpoints_failure_is_an_error_and_not_a_score(model, answer):
    model.script = ["uptime", answer]
    transcript = play(model_retries=0)
    assert (transcript.task_score, transcript.grade, len(transcript.steps)) == (None, None, 1)
    assert transcript.error.startswith("EndpointError")


def test_an_endpoint_that_hangs_times_out(model):
    released = threading.Event()
    model.script = [released.wait]
    transcript = play(model_retries=0, model_timeout_seconds=0.05)
    released.set()
    assert "timed out" in transcript.error


def test_sampling_is_left_to_the_endpoint_unless_it_is_set(model):
    play()
    play(temperature=0, max_tokens=64)
    default, chosen = model.requests
    assert set(default) == {"model", "messages"}
    assert (chosen["temperature"], chosen["max_tokens"]) == (0, 64)


@pytest.mark.parametrize(
    ("variables", "host", "key"),
    [
        ({"HF_TOKEN": "hf"}, "router.huggingface.co", "hf"),
        ({"HF_TOKEN": "hf", "OPENAI_API_KEY": "sk-1"}, "api.openai.com", "sk-1"),
        ({"HF_TOKEN": "hf", "OPENAI_API_KEY": "sk-1", "API_BASE_URL": ROUTER}, "router.huggingface.co", "hf"),
        ({"OPENAI_API_KEY": "sk-1", "API_BASE_URL": ROUTER}, "router.huggingface.co", "none"),
        ({"OPENAI_API_KEY": "hf_1", "API_BASE_URL": ROUTER}, "router.huggingface.co", "hf_1"),
        ({"HF_TOKEN": "hf", "API_BASE_URL": "https://a.endpoints.huggingface.cloud"}, "a.endpoints", "hf"),
        (
            {"HF_TOKEN": "hf", "API_BASE_URL": "https://huggingface.co.example/v1"},
            "huggingface.co.ex",
            "none",
        ),
        ({"HF_TOKEN": "hf", "API_BASE_URL": "https://nothuggingface.co/v1"}, "nothuggingface.co", "none"),
        ({"HF_TOKEN": "hf", "API_BASE_URL": "https://huggingface.co@a.example/v1"}, "a.example", "none"),
        ({"HF_TOKEN": "hf", "API_BASE_URL": "https://anyones.hf.space/v1"}, "anyones.hf.space", "none"),
        ({"HF_TOKEN": "hf", "OPENAI_BASE_URL": "https://a.example/v1"}, "a.example", "none"),
        ({"API_BASE_URL": "https://a.example", "OPENAI_BASE_URL": "https://b.example"}, "a.example", "none"),
    ],
)
def test_each_key_goes_only_where_it_belongs(scratch, variables, host, key):
    (scratch / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    client = Endpoint(ModelSettings())._client
    assert client.base_url.host.startswith(host)
    assert client.api_key == key


def test_a_local_endpoint_is_never_sent_the_hugging_face_token(model, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "second")
    play()
    monkeypatch.setenv("OPENAI_API_KEY", "first")
    play()
    assert model.keys == ["Bearer none", "Bearer first"]


def call(name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"content": None, "tool_calls": [{"id": "1", "function": function}], "finish_reason": "tool_calls"}


@pytest.mark.parametrize(
    "message",
    [
        call("bash", '{"command": "df -h"}'),
        call("functions.run_command", {"command": "df -h"}),
        call("container.exec", '{"cmd": ["bash", "-lc", "df -h"]}'),
        call("shell", '{"command": ["df", "-h"]}'),
        call("bash", json.dumps('{"command": "df -h"}')),
        call("bash", '{"command": "df -h"}') | {"content": "```bash\nreboot\n``` would be rash."},
        {"function_call": {"name": "bash", "arguments": '{"command": "df -h"}'}},
        {
            "content": [
                {"type": "thinking", "thinking": [{"text": "reboot"}]},
                {"type": "text", "text": "df -h"},
            ]
        },
        {"content": "", "reasoning_content": "The disk first.\n```bash\ndf -h\n```"},
        {"content": None, "reasoning": "df -h"},
        {"content": "df -h", "reasoning": "```bash\nreboot\n```"},
        {"content": "df -h", "finish_reason": "eos_token"},
    ],
)
def test_an_action_is_read_from_any_shape_of_reply(model, message):
    model.script = [message]
    transcript = play()
    assert (transcript.steps[0].action.command, transcript.replies[0].no_action) == ("df -h", None)
    assert "df -h" in model.requests[-1]["messages"][2]["content"]


@pytest.mark.parametrize(
    ("entry", "reason", "hint"),
    [
        ({"content": "```bash\nrm -rf /var/lib", "finish_reason": "length"}, "cut_off", "cut off"),
        ({"content": "rm -rf /var/lib", "finish_reason": "MAX_TOKENS"}, "cut_off", "cut off"),
        (call("bash", '{"command": "rm -rf /var/lib"}') | {"finish_reason": "length"}, "cut_off", "cut off"),
        ({"content": None, "reasoning": "reboot", "finish_reason": "length"}, "cut_off", "cut off"),
        ({"content": "reboot", "finish_reason": "content_filter"}, "filtered", "filter"),
        ({"content": None, "refusal": "no"}, "filtered", "filter"),
        ({"content": "", "reasoning": "Maybe:\n```bash\nreboot\n```\nOr not."}, "only_thought", "no action"),
        ({"content": "", "reasoning": "I could run `reboot`."}, "only_thought", "no action"),
        ({"content": "", "reasoning": "reboot would hide the cause, so I look"}, "only_thought", "no action"),
        ({"content": "", "reasoning": "Perhaps\n```bash\nreboot\nLet me think"}, "only_thought", "no action"),
        ({"content": "", "reasoning": "I must not run\n```bash\nreboot\n```"}, "only_thought", "no action"),
        ({"content": "", "reasoning": "finish fixed comes later.\n\nLook."}, "only_thought", "no action"),
        ("[THINK]\nreboot", "only_thought", "no action"),
        (call("bash", '{"command": "reb'), "bad_tool_call", "JSON"),
        (call("editor", '{"command": "reboot", "path": "/a"}'), "bad_tool_call", "Not an action"),
        ((400, {"code": "tool_use_failed", "failed_generation": "reboot"}), "bad_tool_call", "tool call"),
        ("", "empty", "no action"),
        ("I cannot help.", "unreadable", "no action"),
    ],
)
def test_a_flawed_reply_runs_nothing_and_is_counted(model, entry, reason, hint):
    model.script = [entry]
    transcript = play()
    assert (transcript.steps[0].action, transcript.error) == (NO_ACTION, None)
    assert [reply.no_action for reply in transcript.replies] == [reason, None]
    assert hint in model.requests[-1]["messages"][-1]["content"]


def test_the_limit_on_tokens_goes_by_the_name_that_the_endpoint_takes(model):
    model.script = [(400, {"message": "Use 'max_completion_tokens' instead."}), "uptime"]
    assert play(max_tokens=64).error is None
    limits = [{key: value for key, value in each.items() if "tokens" in key} for each in model.requests]
    assert limits == [{"max_tokens": 64}, *[{"max_completion_tokens": 64}] * 2]


@pytest.mark.parametrize(
    "make_agent", [ChatAgent, lambda m, chars: Team(dict.fromkeys(ROLE_NAMES, m), chars)]
)
@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"code": "context_length_exceeded"}),
        (
            400,
            {"message": "'max_tokens' or 'max_completion_tokens' is too large: maximum context length is 99"},
        ),
        (400, {"message": "prompt is too long: 9000 tokens > 4096 maximum"}),
        (413, {"message": "Payload too big"}),
    ],
)
def test_a_conversation_that_is_too_long_is_trimmed_until_it_fits(model, make_agent, refusal):
    def reply():
        size = sum(len(message["content"]) for message in model.requests[-1]["messages"])
        return refusal if size > 7000 else "ps aux; cat /etc/passwd"

    model.script = [reply] * 12
    transcript = Runner("chat", make_agent(Endpoint(ModelSettings()), 48_000)).run(SETUP)
    assert transcript.error is None
    assert 3 < len(transcript.replies) < len(model.requests)


def test_a_context_too_small_for_the_page_is_an_error(model):
    model.script = [(400, {"code": "context_length_exceeded"})] * 9
    assert "context_length_exceeded" in play().error


def test_an_error_inside_a_200_is_told_in_the_providers_words_without_the_key(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    model.script = [(200, {"message": "No capacity for sk-secret", "code": 502})]
    assert "No capacity for [key] (502)" in play(model_retries=0).error


def test_an_overload_inside_a_200_is_tried_again(model):
    model.script = [(200, {"message": "No capacity", "code": 502}), "uptime"]
    assert play().steps[0].action.command == "uptime"


def test_a_setting_that_only_sounds_like_a_secret_is_told_apart():
    first, second = (Endpoint(ModelSettings(extra_body={"stop_tokens": [each]})).settings for each in "AB")
    assert first != second


@pytest.mark.parametrize("agent", ["chat", "team"])
def test_a_history_is_whole_until_the_endpoint_refuses_it(model, agent):
    assessed = 'handoff {"severity": "none", "affected": []}'
    model.script = ["seq 2400"] * 4 + [assessed] + ["seq 2400"] * 2
    assert main(["eval", "--agent", agent, "--tasks", "cascade", "--seeds", "0", "--out", "out"]) == 0
    sent = json.dumps(model.requests[7])
    assert len(sent) > 60_000 and "trimmed" not in sent


def test_a_teams_briefing_is_whole_where_it_fits_the_limit(model):
    model.script = ["seq 2400", "true", "true", 'handoff {"severity": "none", "affected": []}']
    Runner("team", Team(dict.fromkeys(ROLE_NAMES, Endpoint(ModelSettings())), 20_000)).run(SETUP)
    assert "\n1200\n" in model.requests[4]["messages"][1]["content"]


def test_the_effort_and_an_extra_body_are_sent_and_recorded_without_secrets(model, monkeypatch):
    body = {
        "thinking": {"type": "enabled", "budget_tokens": 99},
        "api_key": "hidden",
        "fallbacks": ["https://me:hidden@gateway.example"],
    }
    monkeypatch.setenv("ONCALL_REASONING_EFFORT", "high")
    monkeypatch.setenv("ONCALL_EXTRA_BODY", json.dumps(body))
    model.script = [(400, {"message": f"Unknown fields in {body}"})]
    error, settings = play().error, Endpoint(ModelSettings()).settings
    assert (body | {"reasoning_effort": "high"}).items() <= model.requests[0].items()
    assert (settings["reasoning_effort"], settings["extra_body"]["thinking"]) == ("high", body["thinking"])
    assert "Unknown fields" in error and "hidden" not in f"{error} {settings}"


@pytest.mark.parametrize("body", ["{top_k: 1}", "[]", '{"stream": true}'])
def test_a_bad_extra_body_is_refused_in_a_line(model, monkeypatch, capsys, body):
    monkeypatch.setenv("ONCALL_EXTRA_BODY", body)
    assert main(["eval", "--agent", "chat", "--out", "out"]) == 2
    assert capsys.readouterr().err.startswith("oncall-env: extra_body: ")
