import json
import subprocess
import sys

import pytest

from oncall_env import TextEnv
from oncall_env.agents.completions import EndpointError
from oncall_env.cli import main
from oncall_env.env.episode import EpisodeOver
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.integrations.comparing import evaluated, only_episode

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("place", ["here", "server"])
def test_it_is_the_episode_of_eval_and_its_transcript_replays(model, place, request):
    reference, requests = evaluated(model, "text")
    with TextEnv(request.getfixturevalue("server_url") if place == "server" else None, out="out") as env:
        messages = env.reset(task_id="disk_full", seed=0)
        for reply, sent in zip(reference.replies, requests, strict=True):
            assert messages == env.messages == sent["messages"]
            turn = env.step(reply.text)
            messages += [{"role": "assistant", "content": reply.text}, *turn.messages]
        assert (turn.done, turn.truncated, turn.messages) == (True, False, [])
        assert (turn.score, turn.grade) == (reference.task_score, reference.grade)
        with pytest.raises(EpisodeOver):
            env.step("uptime")
    assert only_episode("out").steps == reference.steps
    assert main(["replay", "out/episodes.jsonl"]) == main(["report", "out", "eval"]) == 0


def test_rewards_add_up_to_the_score_of_a_truncated_episode():
    env = TextEnv()
    env.reset(task_id="port_conflict", seed=0, difficulty=0)
    app = healthy_host(0, difficulty=0).site[Role.APP]
    turns = [
        env.step(f"ss -ltnp; fuser -k {app.port}/tcp; systemctl restart {app.name}"),
        env.truncate(),
        env.truncate(),
    ]
    assert [turn.truncated for turn in turns] == [False, True, True]
    assert sum(turn.reward for turn in turns) == env.score > 0


def test_a_reply_that_was_cut_off_runs_nothing():
    env = TextEnv()
    env.reset()
    assert "cut off" in env.step("rm -rf /var", finish_reason="length").text
    assert env.transcript.replies[0].no_action == "cut_off"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"choices": [{"message": {"content": "touch /tmp/half"}}]}, "length"),
        ({"message": {"content": "touch /tmp/half"}, "done_reason": "length"}, None),
        ({"content": [{"type": "text", "text": "touch /tmp/half"}], "stop_reason": "max_tokens"}, None),
        ("```bash\ntouch /tmp/half", None),
        ("<function=bash><parameter=command>touch /tmp/half", None),
    ],
)
def test_a_cut_is_noticed_however_it_is_told_and_shows_in_the_report(reply, reason, scratch, capsys):
    with TextEnv(out="out") as env:
        env.reset(task_id="disk_full", seed=0)
        assert "cut off" in env.step(reply, reason).text
        env.step("finish escalate unsure")
    assert main(["report", "out", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["runs"]["out"]["no_action"] == 0.5 and "1 cut_off" in report["warnings"][0]


def test_an_endpoints_error_costs_no_step():
    with TextEnv() as env:
        env.reset(task_id="disk_full", seed=0)
        with pytest.raises(EndpointError, match="overloaded"):
            env.step({"error": {"message": "overloaded"}})
        assert env.transcript.steps == []


def test_a_tool_call_in_sampled_text_is_answered_as_a_tool():
    env = TextEnv(protocol="tools")
    env.reset()
    turn = env.step('<tool_call>\n{"name": "run_command", "arguments": {"command": "echo hi"}}\n</tool_call>')
    [call], [result] = env.messages[-2]["tool_calls"], turn.messages
    assert (result["role"], result["tool_call_id"], result["content"][:3]) == ("tool", call["id"], "hi\n")


def test_an_abandoned_episode_has_no_score_and_an_untouched_one_no_transcript(scratch):
    with TextEnv(out="out") as env:
        env.reset(seed=1)
        env.reset(seed=2)
        env.step("uptime")
        env.reset(seed=3)
        env.step("finish escalate")
    episodes = read_transcripts(scratch / "out/episodes.jsonl")
    assert [(each.seed, each.task_score is None, bool(each.error)) for each in episodes] == [
        (2, True, True),
        (3, False, False),
    ]


def test_misuse_is_named():
    with pytest.raises(ValueError, match="text or tools"):
        TextEnv(protocol="tool")
    with pytest.raises(RuntimeError, match="reset first"):
        TextEnv().step("uptime")
    with pytest.raises(ValueError, match="task"):
        TextEnv().reset(task="cascade")
    with pytest.raises(TypeError, match="not a list"):
        TextEnv().step(["uptime"])


def test_it_plays_in_a_worker_and_without_the_servers_libraries(server_url):
    program = f"""
import sys, psutil
sys.modules.update(dict.fromkeys(["openenv", "fastapi", "gradio", "openai", "torch"]))
from oncall_env import *
for url in None, {server_url!r}:
    with OncallTools(url) as tools:
        tools.reset(seed=0)
        tools.finish("escalate")
        assert tools.done and tool_schemas() and psutil.Process().children()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
