"""An Inspect task, `oncall_env/oncall`."""

import json
from functools import partial
from typing import Any

from oncall_env.agents.completions import Completion, ToolCall
from oncall_env.agents.prompt import ChatProtocol, Message
from oncall_env.agents.tools import tool_schemas
from oncall_env.common.extras import naming_extras
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Grade, Setup, Split
from oncall_env.common.version import VERSION
from oncall_env.evaluation.text_env import TextEnv
from oncall_env.integrations.rows import incidents

with naming_extras():
    from anyio.to_thread import run_sync  # which ends its step before a cancellation closes the episode
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import (
        ChatMessage,
        ChatMessageAssistant,
        ChatMessageSystem,
        ChatMessageTool,
        ChatMessageUser,
        ContentReasoning,
        ModelOutput,
        get_model,
    )
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import ToolInfo
    from inspect_ai.util import LimitExceededError, registry_info


@task
def oncall(
    tasks: str | list[str] = "host",
    seeds: int = 20,
    split: Split = "train",
    difficulty: int = DEFAULT_DIFFICULTY,
    protocol: ChatProtocol = "tools",
    url: str | None = None,
    out: str | None = None,
    dials: dict[str, Any] | None = None,
) -> Task:
    """One sample for each of the first `seeds` seeds of each task. The rest is as for `TextEnv`."""
    samples = [
        Sample("The solver pages the model.", id=f"{each.task_id}-{each.seed}", metadata=each.model_dump())
        for each in incidents(tasks, seeds, split, difficulty, Dials(**dials) if dials else None)
    ]
    return Task(samples, solver=play_episode(protocol, url, out), scorer=task_score(), version=VERSION)


# Inspect adds the package's name by itself, except in an editable install.
if "/" not in registry_info(oncall).name:
    task(name="oncall_env/oncall")(oncall)


@solver
def play_episode(protocol: ChatProtocol = "tools", url: str | None = None, out: str | None = None) -> Solver:
    """Plays the sample's incident with the task's model. At a limit, the episode runs out of steps."""
    tools = [ToolInfo(**tool["function"]) for tool in tool_schemas() if protocol == "tools"]

    async def play(env: TextEnv, state: TaskState) -> None:
        setup = {key: state.metadata.get(key) for key in Setup.model_fields}
        prompt, page = await run_sync(partial(env.reset, **setup))
        state.messages = [
            ChatMessageSystem(content=prompt["content"]),
            ChatMessageUser(content=page["content"]),
        ]
        while not env.done:
            state.output = output = await get_model().generate(state.messages, tools)
            if output.stop_reason == "model_length":
                return
            turn = await run_sync(env.step, _as_completion(output))
            state.messages += _exchange(output.message, turn.messages)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        with TextEnv(url, protocol=protocol, out=out, agent=f"inspect:{state.model}") as env:
            try:
                await play(env, state)
            except LimitExceededError:
                await _keep_grade(env, state)
                raise
            await _keep_grade(env, state)
        return state

    return solve


async def _keep_grade(env: TextEnv, state: TaskState) -> None:
    last = await run_sync(env.truncate)
    assert last.grade
    state.store.set("score", last.score)
    state.store.set("grade", last.grade.model_dump())


@scorer(metrics=[mean(), stderr()])
def task_score() -> Scorer:
    """The episode's score. The explanation gives the grader's reasons, and the metadata its whole grade."""

    async def score(state: TaskState, target: Target) -> Score:
        if "grade" not in state.store:
            return Score(value=0.0, explanation="The episode was stopped before it could be graded.")
        grade = Grade.model_validate(state.store.get("grade"))
        return Score(
            value=state.store.get("score"),
            answer="harmed" if grade.harmed else "solved" if grade.solved else "unsolved",
            explanation="\n".join(grade.reasons),
            metadata=grade.model_dump(),
        )

    return score


def _as_completion(output: ModelOutput) -> Completion:
    message, usage = output.message, output.usage
    thoughts = [
        part.summary or part.reasoning for part in message.content if isinstance(part, ContentReasoning)
    ]
    calls = [
        ToolCall(each.function, json.dumps(each.arguments), each.id) for each in message.tool_calls or []
    ]
    reply = Completion(message.text, "\n".join(thoughts), tuple(calls), output.stop_reason)
    if usage is None:
        return reply
    prompt = usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return reply._replace(
        prompt_tokens=prompt, completion_tokens=usage.output_tokens, tokens=usage.total_tokens
    )


def _exchange(reply: ChatMessageAssistant, results: list[Message]) -> list[ChatMessage]:
    """The reply stays as Inspect made it, with what its provider needs back. So each call needs a result."""
    texts = [result["content"] for result in results]
    if not reply.tool_calls:
        return [reply, *(ChatMessageUser(content=text) for text in texts)]
    padded = zip(
        reply.tool_calls, texts + ["Not run."] * len(reply.tool_calls) if texts else [], strict=False
    )
    return [reply, *(ChatMessageTool(content=t, tool_call_id=c.id, function=c.function) for c, t in padded)]
