import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from oncall_env.cli import main
from tests.integrations.comparing import calls_in, evaluated, example, only_episode

mcp = pytest.importorskip("mcp")
pytestmark = pytest.mark.usefixtures("scratch")

PROGRAM = [sys.executable, "-m", "oncall_env"]
ARGUMENTS = json.loads(example("Command-line agents"))["mcpServers"]["oncall"]["args"]


async def play(arguments, calls):
    """Everything that the SDK's client is sent."""
    server = mcp.StdioServerParameters(command=PROGRAM[0], args=PROGRAM[1:] + arguments, env=dict(os.environ))
    async with mcp.stdio_client(server, sys.__stderr__) as streams, mcp.ClientSession(*streams) as session:
        heard = [await session.initialize(), await session.list_tools()]
        heard += [await session.call_tool(name, arguments) for name, arguments in calls]
        return [each.model_dump(mode="json", by_alias=True) for each in heard]


@pytest.mark.parametrize("place", ["here", "server"])
def test_the_sdks_client_is_shown_and_paid_what_eval_is(model, place, request):
    reference, requests = evaluated(model, "tools")
    url = ["--url", request.getfixturevalue("server_url")] if place == "server" else []
    calls = [("read_page", {}), *calls_in(reference), ("run_command", {"command": "uptime"})]
    greeting, listing, *results = heard = asyncio.run(play(ARGUMENTS + url, calls))
    *texts, last, late = [result["content"][0]["text"] for result in results]
    assert texts == [m["content"] for m in requests[-1]["messages"] if m["role"] in ("user", "tool")]
    assert last == late == "The episode is over. Call no more tools."
    assert texts[0] in greeting["instructions"]
    schemas = [tool["function"]["parameters"] for tool in requests[0]["tools"]]
    assert [tool["inputSchema"] for tool in listing["tools"][1:]] == schemas
    transcript = only_episode("runs/my-agent")
    assert (transcript.agent, transcript.task_score) == ("my-agent", reference.task_score)
    assert transcript.steps == reference.steps
    assert json.dumps(heard).count("disk_full") == 2  # in the page's list of every type of error


@contextmanager
def client(*flags):
    """A server's process, and a function that calls one of its tools."""
    command = [*PROGRAM, "mcp", "--task", "port_conflict", "--out", "out", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:

        def send(method, params, **identifier):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **identifier}
            print(json.dumps(message), file=process.stdin, flush=True)
            return identifier and json.loads(process.stdout.readline())["result"]

        about = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        send("initialize", about, id=0)
        send("notifications/initialized", {})
        yield (
            process,
            lambda name, **arguments: send("tools/call", {"name": name, "arguments": arguments}, id=1),
        )


@pytest.mark.parametrize("ending", [None, signal.SIGTERM])
def test_an_agent_that_leaves_early_is_graded(ending):
    with client() as (process, call):
        call("run_command", command="rm -rf /srv /var")
        process.send_signal(ending) if ending else process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (0, "Score: 0.000\n")
    grade = only_episode("out").grade
    assert (grade.end_reason, grade.harmed) == ("out_of_steps", True)


def test_a_client_that_calls_nothing_leaves_no_episode(scratch):
    with client() as (process, _):
        process.stdin.close()
        assert process.wait() == 0
    assert not (scratch / "out/episodes.jsonl").read_text()


def test_a_failure_is_an_error_whose_text_the_agent_is_not_shown(monkeypatch, scratch):
    from oncall_env import TextEnv
    from oncall_env.integrations.mcp_server import EpisodeServer

    with TextEnv(protocol="tools", out="out") as env:
        env.reset()
        server = EpisodeServer(env)
        monkeypatch.setattr("oncall_env.evaluation.recorder.Recorder.step", lambda *_: {}["the fault"])
        result = server._call("finish", {"verdict": "fixed"})
        assert result["isError"] and "the fault" not in str(result)
        assert server._conclude(print) == 1
    assert "the fault" in only_episode("out").error


@pytest.mark.parametrize("flags", ["--task nonsense", "--url {dead_url}", "--seed -1", "--out file/in"])
def test_a_bad_flag_is_refused_in_a_line(flags, dead_url, capsys, scratch):
    (scratch / "file").touch()
    assert main(["mcp", *flags.format(dead_url=dead_url).split()]) == 2
    assert capsys.readouterr().err.startswith("oncall-env: ")
