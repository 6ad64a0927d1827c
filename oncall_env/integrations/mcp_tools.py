"""The tools in MCP's own form, for `oncall-env mcp` and the server's `/mcp`. This needs no MCP library."""

from typing import Any

from oncall_env.agents.tools import tool_schemas

READ_PAGE = "read_page"


def mcp_tools() -> list[dict[str, Any]]:
    """The actions, and a tool for the page, since some clients drop a server's instructions."""
    page = {
        "name": READ_PAGE,
        "description": "Read the page that woke you, with the rules. Call this first. It uses no step.",
        "parameters": {"type": "object", "properties": {}},
    }
    return [
        {"name": tool["name"], "description": tool["description"], "inputSchema": tool["parameters"]}
        for tool in [page, *(schema["function"] for schema in tool_schemas())]
    ]


def tool_result(text: str, *, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
