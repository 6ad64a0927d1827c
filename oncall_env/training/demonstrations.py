"""Solved episodes, and the chats that a model learns from them."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, Literal, TypeAlias

from oncall_env.agents.completions import Completion, ToolCall
from oncall_env.agents.expert import expert, kind_of
from oncall_env.agents.interpretation import NO_ACTION, Interpretation, Request, interpret
from oncall_env.agents.prompt import PROMPTS, ChatProtocol, Message, describe_page, describe_result
from oncall_env.agents.replies import write_reply
from oncall_env.agents.tools import tool_schemas
from oncall_env.common.protocol import Action, Agent, Observation, Play, ReadLog, RunCommand
from oncall_env.common.rng import stream
from oncall_env.env.episode import Episode
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import ModelReply, Transcript
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.training import CannotTrain
from oncall_env.training.recipe import Recipe

ReplyStyle: TypeAlias = Literal["actions", "answers", "thoughts"]

_WITH_A_DETOUR = "expert with a detour"
_LINE_COUNT = re.compile(r"^((?:journalctl|tail)\b[^|;]*? -n )(\d+)")
# What a newcomer might try first. Each fails, and changes nothing.
_IN_A_SHELL = ("docker ps", "tail /var/log/messages", "systemctl status app", "cat /var/log/app.log")
_DETOURS: dict[str, list[Action]] = {
    "host": [ReadLog(service_name="app"), *(RunCommand(command=command) for command in _IN_A_SHELL)],
    "cluster": [ReadLog(service_name="app"), RunCommand(command="kubectl logs deploy/app")],
    "triage": [ReadLog(service_name="app"), RunCommand(command="ps aux")],
}


def _after_a_detour(number: int, first: Observation) -> Play[None]:
    detours = _DETOURS[kind_of(first)]
    yield detours[number % len(detours)]
    yield from expert(first)


def _briefer(action: Action, most: int) -> Action:
    if isinstance(action, ReadLog):
        return action.model_copy(update={"num_lines": min(most, action.num_lines)})
    if isinstance(action, RunCommand):
        return RunCommand(command=_LINE_COUNT.sub(lambda m: f"{m[1]}{min(most, int(m[2]))}", action.command))
    return action


def _reading_at_most(most: int, agent: Agent, first: Observation) -> Play[None]:
    """Short episodes are cheap to learn, and so is playing them. Some go unsolved, and SFT drops those."""
    play = agent(first)
    seen = yield _briefer(next(play), most)
    while not seen.done:
        seen = yield _briefer(play.send(seen), most)


def expert_episodes(recipe: Recipe) -> Iterator[Transcript]:
    """The tasks take turns. Seeds are drawn, so they are not the small ones that people evaluate on."""
    incidents = recipe.incidents
    for number in range(recipe.sft.episodes):
        rng, incident = stream(recipe.seed, "demonstration", number), incidents[number % len(incidents)]
        setup = incident.model_copy(
            update={"seed": rng.getrandbits(31), "difficulty": rng.choice(recipe.difficulties)}
        )
        name = "expert"
        agent: Agent = expert
        if rng.random() < recipe.sft.detours:
            name, agent = _WITH_A_DETOUR, partial(_after_a_detour, rng.getrandbits(16))
        if recipe.sft.log_lines:
            agent = partial(_reading_at_most, recipe.sft.log_lines, agent)
        yield Runner(name, agent, IN_PROCESS).run(setup)


def is_worth_imitating(episode: Transcript) -> bool:
    """One that ran out of steps may be solved, but would teach never to finish."""
    return bool(episode.grade and episode.grade.solved and episode.grade.end_reason != "out_of_steps")


def as_chat(transcript: Transcript, style: ReplyStyle = "actions") -> dict[str, Any]:
    """A row of the dataset. Only a message of weight 1 is to be learnt: a wrong step is just context.

    A reply is the bare action, the model's answer as its history held it, or that with its thoughts. Where
    the transcript has no replies of a lone model's, they are the bare actions, in the text protocol.
    """
    with closing(Episode(transcript.setup)) as episode:
        first = episode.observation  # a transcript holds only part of it
    # The rules that follow the alert may have been reworded since.
    if first.task_description.partition("\n\n")[0] != transcript.task_description.partition("\n\n")[0]:
        raise CannotTrain(
            f"{transcript.task_id} seed {transcript.seed} was another incident in version "
            f"{transcript.version}, which recorded it. Play it again with this one."
        )
    protocol: ChatProtocol = "tools" if transcript.settings.get("protocol") == "tools" else "text"
    if style == "actions" or not (readings := _own_replies(transcript, protocol, style == "thoughts")):
        protocol, readings = "text", [_bare_reply(step.action) for step in transcript.steps]
    messages: list[dict[str, Any]] = []
    results = [
        Message(role="system", content=PROMPTS[protocol]),
        Message(role="user", content=describe_page(first)),
    ]
    steps = enumerate(transcript.steps, start=1)
    for number, reading in enumerate(readings):
        is_detour = number == 0 and transcript.agent == _WITH_A_DETOUR
        is_wrong = is_detour or any(each.action == NO_ACTION for each in reading.requests)
        messages += [
            *({**each, "weight": 0} for each in results),
            {**reading.said, "weight": int(not is_wrong)},
        ]
        texts = [
            describe_result(hint or step.output, 0 if hint else step.exit_code, first.steps_left - taken)
            for (_, _, hint), (taken, step) in zip(reading.requests, steps, strict=False)
        ]
        results = reading.answered(texts).results  # the last, which is never added, holds the grade
    tools = {"tools": tool_schemas()} if protocol == "tools" else {}
    return {"messages": messages, **tools, **provenance(transcript)}


def _bare_reply(action: Action) -> Interpretation:
    return Interpretation(Message(role="assistant", content=write_reply(action)), [Request(action)])


def _own_replies(transcript: Transcript, protocol: ChatProtocol, with_thoughts: bool) -> list[Interpretation]:
    """There are none unless they come to the very steps that were taken, which a team's do not."""
    if any(reply.role for reply in transcript.replies):
        return []
    readings = [_read(reply, protocol, n, with_thoughts) for n, reply in enumerate(transcript.replies)]
    asked = [request.action for reading in readings for request in reading.requests]
    taken = [step.action for step in transcript.steps]
    is_whole = asked[: len(taken)] == taken and sum(len(each.requests) for each in readings[:-1]) < len(taken)
    return readings if is_whole else []


def _read(reply: ModelReply, protocol: ChatProtocol, number: int, with_thoughts: bool) -> Interpretation:
    calls = tuple(
        ToolCall(c.get("name", ""), c.get("arguments", ""), c.get("id", "")) for c in reply.tool_calls
    )
    reading = interpret(Completion(reply.text, reply.reasoning, calls, reply.finish_reason), protocol, number)
    if not with_thoughts or not (reply.text.strip() or calls):  # any reasoning was then the answer itself
        return reading
    said: Any = reading.said.copy()
    if bool(calls) == ("tool_calls" in said):  # or else the action was moved into or out of the text
        said["content"] = reply.text
    if reply.reasoning:
        said["reasoning_content"] = reply.reasoning
    return reading._replace(said=said)


def provenance(transcript: Transcript) -> dict[str, Any]:
    columns = transcript.model_dump(
        include={"version", "agent", "task_score", "seed", "split", "difficulty", "dials"}
    )
    return {"task_id": transcript.label, **columns}
