import json
import subprocess
import sys

import pytest

from oncall_env.agents.replies import parse_reply, write_reply
from oncall_env.cli import main
from oncall_env.evaluation.transcripts import read_transcripts
from tests.servers import calling

pytestmark = pytest.mark.usefixtures("scratch")

INCIDENT = ["--tasks", "port_conflict", "--seeds", "0", "--difficulty", "0"]


def exported(capsys, *arguments):
    capsys.readouterr()
    assert main(["export", *arguments]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def replies(row):
    return [message for message in row["messages"] if message["role"] == "assistant"]


@pytest.fixture
def actions(scratch):
    """The expert's."""
    assert main(["eval", "--agent", "expert", *INCIDENT, "--out", "expert"]) == 0
    return [step.action for step in read_transcripts(scratch / "expert/episodes.jsonl")[0].steps]


@pytest.fixture
def script(actions, model):
    """Of a model that chats, is cut off, thinks in two ways, calls a tool, and solves the incident."""
    first, second, third, *rest = actions
    call = {"function": {"name": third.action_type, "arguments": third.model_dump_json()}}
    script = [
        "Hello!",
        {"content": "```bash\nrm -r", "finish_reason": "length"},
        f"<think>Hmm.</think>I will look.\n{write_reply(first)}",
        {"content": write_reply(second), "reasoning_content": "And then?"},
        {"content": None, "tool_calls": [call]},
        *map(write_reply, rest),
    ]
    model.script = list(script)
    assert main(["eval", "--agent", "chat", *INCIDENT, "--out", "chat"]) == 0
    return script


def test_a_chat_is_what_the_model_was_last_sent_and_its_answer(script, model, capsys):
    [row] = exported(capsys, "chat")
    messages = [{"role": each["role"], "content": each["content"]} for each in row["messages"]]
    assert messages == [*model.requests[-1]["messages"], {"role": "assistant", "content": script[-1]}]
    assert [each["weight"] for each in replies(row)] == [0, 0] + [1] * (len(script) - 2)
    assert replies(row)[2]["content"].startswith("I will look.")
    assert (row["task_id"], row["seed"], row["agent"]) == ("port_conflict", 0, "chat:scripted")


def test_thoughts_are_kept_or_all_but_the_action_is_dropped(script, actions, capsys):
    [thoughts], [bare] = (exported(capsys, "chat", "--replies", each) for each in ("thoughts", "actions"))
    assert replies(thoughts)[2]["content"] == script[2]
    assert replies(thoughts)[3] == {"role": "assistant", "weight": 1, **script[3]}
    assert [each["content"] for each in replies(bare)[2:]] == list(map(write_reply, actions))


def test_a_run_with_tools_keeps_its_calls_and_their_results(actions, model, capsys):
    first, second, *rest = [(each.action_type, each.model_dump(exclude={"action_type"})) for each in actions]
    model.script = ["Hello!", calling(first, second), calling(("finish", "{")), *map(calling, rest)]
    assert main(["eval", "--agent", "chat", "--protocol", "tools", *INCIDENT, "--out", "chat"]) == 0
    [row], [bare] = exported(capsys, "chat"), exported(capsys, "chat", "--replies", "actions")
    assert [each["weight"] for each in replies(row)] == [0, 1, 0] + [1] * len(rest)
    *history, last = ({k: v for k, v in each.items() if k != "weight"} for each in row["messages"])
    assert (history, row["tools"]) == (model.requests[-1]["messages"], model.requests[-1]["tools"])
    assert last["tool_calls"][0]["function"]["name"] == "finish"
    assert "tools" not in bare
    assert [parse_reply(each["content"]) for each in replies(bare) if each["weight"]] == actions


def test_only_solved_episodes_are_exported_and_no_torch_is_needed(actions, scratch):
    assert main(["eval", "--agent", "bluffer", *INCIDENT, "--out", "bluffer"]) == 0
    code = "import sys; sys.modules['torch'] = None; from oncall_env.cli import main; sys.exit(main())"
    arguments = ["export", "bluffer", "expert", "expert/episodes.jsonl", "--out", "data/chats.jsonl"]
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert "Exported 1 of 2 episodes" in result.stderr
    row = json.loads((scratch / "data/chats.jsonl").read_text())
    assert [parse_reply(each["content"]) for each in replies(row)] == actions


def test_nothing_is_written_over_the_transcripts_or_without_a_solved_episode(actions, scratch, capsys):
    main(["eval", "--agent", "bluffer", *INCIDENT, "--out", "bluffer"])
    assert main(["export", "bluffer", "--out", "chats.jsonl"]) == 2
    assert main(["export", "expert", "--out", "expert/episodes.jsonl"]) == 2
    assert "nothing to export" in capsys.readouterr().err
    assert not (scratch / "chats.jsonl").exists()
    assert read_transcripts(scratch / "expert/episodes.jsonl")[0].solved
