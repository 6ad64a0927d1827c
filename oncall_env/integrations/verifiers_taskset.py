"""A verifiers taskset, with its environment and its harness. Its id is `oncall-env`."""

from asyncio import to_thread
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oncall_env.agents.completions import Completion, ToolCall
from oncall_env.agents.prompt import SYSTEM_PROMPT
from oncall_env.common.extras import naming_extras
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Split
from oncall_env.evaluation.text_env import TextEnv
from oncall_env.integrations.rows import incidents

with naming_extras():
    import verifiers.v1 as vf
    from openai import APIError, AsyncOpenAI
    from verifiers.v1.dialects.chat import message_to_wire

_SETUP = {"task_id", "seed", "split", "difficulty", "dials"}


class IncidentData(vf.TaskData):
    task_id: str
    seed: int
    split: Split
    difficulty: int
    dials: Dials | None = None


class IncidentTask(vf.Task[IncidentData, vf.State, vf.TaskConfig]):
    pass


class IncidentsConfig(vf.TasksetConfig):
    tasks: str = "host"
    """Ids with commas between, or `all`."""
    seeds: int = 20
    """How many seeds of each task, from 0."""
    split: Split = "train"
    difficulty: int = DEFAULT_DIFFICULTY
    dials: Dials | None = None


class VerifiersTaskset(vf.Taskset[IncidentTask, IncidentsConfig]):
    """Each row carries its seed, so that all the rollouts of a group play one incident."""

    def load(self) -> Iterator[IncidentTask]:
        config = self.config
        for setup in incidents(config.tasks, config.seeds, config.split, config.difficulty, config.dials):
            name, fields = f"{setup.task_id}-{setup.seed}", setup.model_dump(include=_SETUP)
            yield IncidentTask(IncidentData(name=name, system_prompt=SYSTEM_PROMPT, **fields), config.task)


class PlayerConfig(vf.EnvConfig):
    # The default runtime is a hosted sandbox. The simulator needs none.
    player: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    url: str | None = None
    """A server to play on."""
    out: Path | None = None
    """A directory for `episodes.jsonl`."""


class VerifiersEnv(vf.Env[PlayerConfig]):
    """Pages the player and answers each of its replies. At a limit, the episode runs out of steps."""

    async def run(self, task: IncidentTask, agents: Any) -> None:
        name = f"verifiers:{agents.player.config.model}"
        with TextEnv(self.config.url, out=self.config.out, agent=name) as env:
            _, page = await to_thread(env.reset, **task.data.model_dump(include=_SETUP))
            shown = page["content"]
            async with agents.player.interaction(task) as talk:
                while not env.done and not (await talk.turn(shown)).terminated:
                    shown = (await to_thread(env.step, _last_reply(talk.trace))).text
            if talk.trace.has_error:  # the endpoint's failure says nothing of the model
                return
            last = await to_thread(env.truncate)
        assert last.grade
        talk.trace.record_reward("task_score", last.score)
        talk.trace.record_metrics({"solved": last.grade.solved, "harmed": last.grade.harmed})
        talk.trace.info["grade"] = last.grade.model_dump()


def _last_reply(trace: Any) -> Completion:
    message = trace.assistant_messages[-1]
    call = next(each for each in reversed(trace.calls) if each.error is None)
    calls = tuple(ToolCall(each.name, each.arguments, each.id) for each in message.tool_calls or [])
    reply = Completion(message.content or "", message.reasoning_content or "", calls, call.finish_reason)
    if call.usage is None:
        return reply
    prompt, completion = call.usage.input_tokens, call.usage.completion_tokens
    return reply._replace(prompt_tokens=prompt, completion_tokens=completion, tokens=prompt + completion)


class VerifiersHarness(vf.Harness[vf.HarnessConfig]):
    """Asks the model for one reply, in this process. The harness `null` would start a process for each."""

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self, ctx: Any, trace: Any, runtime: Any, endpoint: str, secret: str, mcp_urls: Any, data: Any
    ) -> vf.ProgramResult:
        system, history = self.resolve_prompt(data)
        messages: list[Any] = [{"role": "system", "content": system}, *map(message_to_wire, history)]
        # The endpoint is verifiers' own, on loopback. It records the call, and owns retries and time limits.
        async with AsyncOpenAI(base_url=endpoint, api_key=secret, max_retries=0, timeout=None) as client:
            try:
                await client.chat.completions.create(model=ctx.model, messages=messages)
            except APIError as error:  # which is also how verifiers enforces a limit
                return vf.ProgramResult(exit_code=1, stdout="", stderr=str(error))
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")
