"""One episode as an MCP server on stdio."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from oncall_env.common.extras import naming_extras
from oncall_env.common.version import VERSION
from oncall_env.evaluation.text_env import TextEnv
from oncall_env.integrations.mcp_tools import READ_PAGE, mcp_tools, tool_result

with naming_extras():
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

logger = logging.getLogger(__name__)


class EpisodeServer:
    """Serves the episode that `env` has been reset to."""

    def __init__(self, env: TextEnv) -> None:
        self._env = env
        self._prompt, self._page = (message["content"] for message in env.messages)
        self._was_called = self._has_failed = False

    def serve(self, tell: Callable[[str], None]) -> int:
        """Until the client leaves. Then it tells how the episode went, and returns an exit status."""

        def leave_at_once() -> None:
            try:
                os._exit(self._conclude(tell))  # the thread that reads stdin would hold up any other exit
            finally:
                os._exit(1)

        asyncio.run(self._run(leave_at_once))
        return self._conclude(tell)

    async def _run(self, on_signal: Callable[[], None]) -> None:
        if sys.platform != "win32":  # many clients end their servers with a signal
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                asyncio.get_running_loop().add_signal_handler(number, on_signal)
        server = _sdk_server(f"{self._prompt}\n\n{self._page}", self._call)
        async with stdio_server() as (requests, answers):
            await server.run(requests, answers, server.create_initialization_options())

    def _call(self, name: str, arguments: dict[str, Any] | None) -> dict[str, Any]:
        """It blocks the event loop, so calls run in the order sent, and a signal waits for its step."""
        self._was_called = True
        if not self._has_failed:
            try:
                return tool_result(self._page if name == READ_PAGE else self._env.call(name, arguments))
            except Exception:  # its text could give the fault away
                logger.exception("The episode failed")
                self._has_failed = True
        return tool_result("The environment failed, so the episode is over.", is_error=True)

    def _conclude(self, tell: Callable[[str], None]) -> int:
        """An agent that left early is graded too. A client that only listed the tools played no episode."""
        if self._has_failed:
            tell("The episode failed, and has no score.")
        elif self._was_called:
            tell(f"Score: {self._env.truncate().score:.3f}")
        else:
            tell("No tool was called, so nothing is recorded.")
        return int(self._has_failed)


def _sdk_server(instructions: str, call: Callable[[str, dict[str, Any] | None], dict[str, Any]]) -> Any:
    """OpenEnv needs version 1 of the SDK and verifiers version 2, which take handlers in different ways."""
    sdk: Any = Server
    about = {"version": VERSION, "instructions": instructions}

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": mcp_tools()})

    async def call_tool(name: str, arguments: dict[str, Any] | None) -> types.CallToolResult:
        return types.CallToolResult.model_validate(call(name, arguments))

    if not hasattr(sdk, "call_tool"):
        return sdk(
            "oncall-env",
            **about,
            on_list_tools=list_tools,
            on_call_tool=lambda _, request: call_tool(request.name, request.arguments),
        )
    server = sdk("oncall-env", **about)
    server.list_tools()(list_tools)
    server.call_tool(validate_input=False)(call_tool)  # a bad call gets our hint and uses a step
    return server
