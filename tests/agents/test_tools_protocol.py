import json

import pytest

from oncall_env import tool_schemas
from oncall_env.agents.endpoint import Endpoint
from oncall_env.agents.expert import expert
from oncall_env.agents.interpretation import NO_ACTION
from oncall_env.agents.replies import parse_reply
from oncall_env.agents.team.roles import ROLES, TRIAGE
from oncall_env.cli import main
from oncall_env.cli.choices import chat_agent
from oncall_env.common.protocol import Setup
from oncall_env.common.settings import ModelSettings
from oncall_env.evaluation.runner import Runner
from oncall_env.training.role_demonstrations import replies_by_role
from tests.integrations.comparing import only_episode
from tests.servers import calling

SETUP = Setup(task_id="cascade", seed=0)
EVAL = ["eval", "--protocol", "tools", "--tasks", "cascade", "--seeds", "0", "--out", "out"]


def shell(command):
    return "run_command", {"command": command}


def as_call(action):
    return action.action_type, action.model_dump(exclude={"action_type"})


def play(model, *script, **settings):
    model.script = list(script)
    transcript = Runner("chat", chat_agent(Endpoint(ModelSettings(**settings)), "tools")).run(SETUP)
    assert transcript.error is None
    check_histories(model)
    return transcript


def check_histories(model):
    """As strict endpoints do: each call has JSON arguments, and its own result straight after it."""
    for request in model.requests:
        awaited = []
        for message in request["messages"]:
            assert message.get("tool_call_id") == (awaited.pop(0)["id"] if awaited else None)
            awaited += message.get("tool_calls", [])
            assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in awaited)
        assert not awaited


def test_the_experts_calls_get_its_score_and_each_reply_is_kept(model):
    reference = Runner("expert", expert).run(SETUP)
    model.usage = {"prompt_tokens": 7, "completion_tokens": 3}
    model.script = [calling(as_call(s.action), content="So.", reasoning="Hm.") for s in reference.steps]
    assert main([*EVAL, "--agent", "chat"]) == 0
    transcript = only_episode("out")
    assert (transcript.steps, transcript.settings["protocol"]) == (reference.steps, "tools")
    assert all(request["tools"] == tool_schemas() for request in model.requests)
    kept = {
        (r.text, r.reasoning, r.finish_reason, r.prompt_tokens, r.completion_tokens)
        for r in transcript.replies
    }
    assert kept == {("So.", "Hm.", "tool_calls", 7, 3)}
    assert [r.tool_calls[0]["name"] for r in transcript.replies] == [
        s.action.action_type for s in reference.steps
    ]


def test_the_calls_of_one_reply_run_in_order_until_the_episode_ends(model):
    ending = calling(("finish", {"verdict": "escalate"}), shell("reboot"))
    transcript = play(model, calling(shell("x=1"), ("run_command", '{"comm'), shell("echo $x")), ending)
    first, broken, third = [message["content"] for message in model.requests[-1]["messages"][3:]]
    assert (first[-3:], broken[:14], third) == ("29]", "Not valid JSON", "1\n[steps left: 27]")
    assert len(transcript.steps) == 4


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("To be safe, never run:\n```bash\nreboot\n```", "unreadable"),
        ("reboot", "unreadable"),
        (calling(shell("reboot"), shell("rm -rf /var"), finish_reason="length"), "cut_off"),
        (calling(("restart", {"service": "nginx"})), "bad_tool_call"),
        ((400, {"code": "tool_use_failed", "failed_generation": "reboot"}), "bad_tool_call"),
    ],
)
def test_a_reply_without_a_usable_call_uses_one_step(model, entry, reason):
    transcript = play(model, entry, calling(("finish", {"verdict": "escalate"})))
    assert [step.action for step in transcript.steps[:-1]] == [NO_ACTION]
    assert transcript.replies[0].no_action == reason
    assert "```bash" not in model.requests[-1]["messages"][-1]["content"]


def test_reasoning_and_signatures_go_back_with_their_call(model):
    reply = calling(shell("uptime"), reasoning_content="Load first.")
    reply["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "abc"}}
    play(model, reply)
    said = model.requests[1]["messages"][2]
    assert (said["reasoning_content"], said["tool_calls"]) == ("Load first.", reply["tool_calls"])


def test_trimming_never_parts_a_call_from_its_result(model):
    play(model, *(calling(shell("ps aux"), shell("uptime")) for _ in range(12)), context_chars=4000)
    messages = model.requests[12]["messages"]
    assert 2 < len(messages) < 2 + 12 * 3
    assert sum(len(message["content"]) for message in messages) <= 4000


@pytest.mark.parametrize(
    "flags", ["--agent expert", "--agent local --model m", "--agent team --backend local"]
)
def test_only_an_endpoint_is_offered_tools(scratch, flags, capsys):
    assert main([*EVAL, *flags.split()]) == 2
    assert "--protocol tools goes with" in capsys.readouterr().err


def teams_calls():
    return [
        calling(("handoff", reply[8:]) if reply.startswith("handoff") else as_call(parse_reply(reply)))
        for replies in replies_by_role(Runner("expert", expert).run(SETUP)).values()
        for reply in replies
    ]


def play_team(model, *script):
    model.script = list(script)
    assert main([*EVAL, "--agent", "team"]) == 0
    check_histories(model)
    return only_episode("out")


def test_a_team_acts_and_hands_off_through_tools(model):
    episode = play_team(model, *teams_calls())
    assert (episode.task_score, {reply.no_action for reply in episode.replies}) == (1, {None})
    first, last = ([tool["function"]["name"] for tool in model.requests[n]["tools"]] for n in (0, -1))
    assert (first, last) == (["run_command", "read_log", "search_logs", "handoff"], ["handoff"])


def test_a_role_keeps_to_its_rights_and_budget_within_one_reply(model):
    assessed = ("handoff", {"severity": "outage", "affected": []})
    unparsed = json.dumps({"name": "handoff", "arguments": assessed[1]})
    greedy = calling(shell("reboot"), assessed, *[shell("uptime")] * TRIAGE.budget)
    episode = play_team(model, greedy, calling(("handoff", {})), f"<tool_call>{unparsed}</tool_call>")
    assert [step.action.command for step in episode.steps[:-1]] == ["uptime"] * (TRIAGE.budget - 2)
    assert model.requests[1]["messages"][-1]["content"].endswith("Hand off now.")
    assert model.requests[2]["messages"][-1]["content"].startswith("Not a valid hand-off: severity")
    assert next(note.role for note in episode.notes if note.kind == "conclusion") == "triage"


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_a_handoffs_tool_has_all_its_fields_with_their_types(role):
    properties = role.tools[-1]["function"]["parameters"]["properties"]
    assert properties.keys() == role.handoff.model_fields.keys()
    assert {each["type"] for each in properties.values()} <= {"string", "array"}
