from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from openenv.core.mcp_client import MCPToolClient

from tests.integrations.comparing import calls_in, evaluated


@pytest.fixture
def client(server_url):
    with MCPToolClient(base_url=server_url).sync() as client:
        yield client


def ask(url, method, **params):
    return httpx.post(
        f"{url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    ).json()


def test_openenvs_client_is_shown_and_paid_what_eval_is(client, model, server_url):
    reference, requests = evaluated(model, "tools")
    client.reset(task_id="disk_full", seed=0)
    schemas = [tool["function"]["parameters"] for tool in requests[0]["tools"]]
    assert [tool.input_schema for tool in client.list_tools()[1:]] == schemas
    *texts, last = [
        client.call_tool(name, **more) for name, more in [("read_page", {}), *calls_in(reference)]
    ]
    assert texts == [m["content"] for m in requests[-1]["messages"] if m["role"] in ("user", "tool")]
    late = ask(server_url, "tools/call", name="finish", session_id=client._production_session_id)["result"]
    assert last == late["content"][0]["text"] == "The episode is over. Call no more tools."
    assert late["_meta"]["task_score"] == reference.task_score


def test_the_tools_are_listed_without_a_session_but_a_call_needs_an_episode(server_url):
    assert len(ask(server_url, "tools/list")["result"]["tools"]) == 7
    assert "Reset to start one" in ask(server_url, "tools/call", name="read_page")["error"]["message"]


def test_calls_that_come_at_once_take_turns(client, server_url):
    client.reset(task_id="false_alarm", seed=0)

    def echo(number):
        call = {"name": "run_command", "arguments": {"command": f"echo {number}"}}
        return ask(server_url, "tools/call", **call, session_id=client._production_session_id)["result"][
            "data"
        ]

    with ThreadPoolExecutor(8) as pool:
        echoes, statuses = zip(*(text.split("\n")[-2:] for text in pool.map(echo, range(8))), strict=True)
    assert (echoes, len(set(statuses))) == (tuple("01234567"), 8)
