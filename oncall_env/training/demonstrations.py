"""Solved episodes, and the chats that a model learns from them."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from oncall_env.agents.expert import expert, kind_of
from oncall_env.agents.interpretation import NO_ACTION
from oncall_env.agents.prompt import SYSTEM_PROMPT, describe_page, describe_result
from oncall_env.agents.replies import write_reply
from oncall_env.common.protocol import Action, Agent, Observation, Play, ReadLog, RunCommand
from oncall_env.common.rng import stream
from oncall_env.env.episode import Episode
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.training import CannotTrain
from oncall_env.training.recipe import Recipe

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


def as_chat(transcript: Transcript) -> dict[str, Any]:
    """A row of the dataset. Only a message of weight 1 is to be learnt: a wrong step is just context."""
    first = Episode(transcript.setup).observation  # a transcript holds only part of it
    if first.task_description != transcript.task_description:
        raise CannotTrain(
            f"{transcript.task_id} seed {transcript.seed} was another incident in version "
            f"{transcript.version}, which recorded it. Play it again with this one."
        )
    messages = [("system", SYSTEM_PROMPT, 0), ("user", describe_page(first), 0)]
    for number, step in enumerate(transcript.steps, start=1):
        is_wrong = step.action == NO_ACTION or (number == 1 and transcript.agent == _WITH_A_DETOUR)
        messages.append(("assistant", write_reply(step.action), int(not is_wrong)))
        messages.append(("user", describe_result(step.output, step.exit_code, first.steps_left - number), 0))
    return {
        # The last result is the grade.
        "messages": [dict(zip(("role", "content", "weight"), each, strict=True)) for each in messages[:-1]],
        **provenance(transcript),
    }


def provenance(transcript: Transcript) -> dict[str, Any]:
    columns = transcript.model_dump(include={"version", "agent", "task_score", "seed", "split", "difficulty"})
    return {"task_id": transcript.label, **columns}
