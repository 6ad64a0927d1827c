"""One episode: an incident, a step budget and, at the end, a grade."""

import copy
import posixpath
from contextlib import closing
from enum import Flag, auto
from typing import Any, NamedTuple, Self

from oncall_env.causes import Cause, parse_cause
from oncall_env.common.protocol import (
    Action,
    Diagnose,
    Finish,
    Grade,
    Observation,
    ReadLog,
    RunCommand,
    SearchLogs,
    Setup,
    SuggestFix,
)
from oncall_env.env.backends import open_backend
from oncall_env.env.backends.backend import Backend, notice, refusal
from oncall_env.env.vitals import Vitals
from oncall_env.shell.budget import LENIENCY, SECONDS, Budget, Overrun, Starved
from oncall_env.shell.call import Result
from oncall_env.tasks.catalogue import steps_for
from oncall_env.tasks.incidents.incident import Incident
from oncall_env.tasks.specs import incident_of

OUTPUT_LIMITS = (4_000, 8_000, 12_000, 12_000)  # characters, by difficulty
EPISODE_OVER = "The episode is over. Reset to start another."
_FIRST_PATIENCE = 2.5  # real seconds for a script, and four times as many at each further try


class EpisodeOver(RuntimeError):
    """A step was sent after the end."""


class Killed(Flag):
    """What is left out of a step, because it ran away."""

    NOTHING = 0
    LINE = auto()  # the action's command line
    JOBS = auto()  # the scripts that cron and systemd run after it, and in the grader's trials


class Move(NamedTuple):
    action: Action
    killed: Killed


def ways_to_play(action: Action) -> list[Killed]:
    """In the order to try them, until one does not run away."""
    if isinstance(action, RunCommand):
        return [Killed.NOTHING, Killed.LINE, Killed.JOBS, Killed.LINE | Killed.JOBS]
    return [Killed.NOTHING, Killed.JOBS]


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    # Whole lines, unless they are very long.
    head = text[: max(text.rfind("\n", half // 2, half), 0) or half]
    tail = text[text.find("\n", -half, -half // 2) + 1 or -half :]
    return f"{head}\n[... {len(text) - len(head) - len(tail)} characters cut ...]\n{tail}"


def _listing(lines: list[str]) -> Result:
    text = "".join(f"{line}\n" for line in lines)
    return Result(text or "No matching lines.\n", 0, 1, [text])


class Episode:
    """An incident being played in this process. It is a pure function of its setup and its actions.

    `observation` is the latest one, and at first the page. Use it in a `with`, or call `close`, unless it
    is played to its end. Raises UnknownTask, HeldOut or BadSpec for a setup that names no incident.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup.seeded()
        self._begin()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self) -> None:
        self._moves: tuple[Move, ...] = ()
        self.step_count = 0
        incident = incident_of(self.setup)
        self._max_steps = incident.scenario.max_steps if self.setup.spec else steps_for(self.setup)
        self._description = f"{incident.briefing} You have {self._max_steps} steps."
        self._backend = self._open_backend(incident)
        self._diagnosed = self._interrupted = False
        self.total_reward = 0.0
        self.observation = self._observe(self._backend.opening, 0, 0.0)

    def _open_backend(self, incident: Incident[Any]) -> Backend:
        return open_backend(incident)

    @property
    def done(self) -> bool:
        """Whether it has ended, and so has a grade."""
        return self.observation.done

    @property
    def sim_seconds(self) -> int:
        """Simulated time since the page."""
        return self._backend.sim_seconds

    def vitals(self) -> Vitals:
        """How the system really is. It would give the answer away, so it is for onlookers alone."""
        return self._backend.vitals()

    def step(self, action: Action) -> Observation:
        """Take one action and return what it led to. Raises EpisodeOver after the end.

        A line that runs out of time is answered as killed, and the world is as it was before.
        """
        ways, patience, moves = ways_to_play(action), _FIRST_PATIENCE, self._moves
        while ways:
            try:
                return self.attempt(action, ways[0], Budget(patience=patience))
            except Overrun:
                del ways[0]
            except Starved:
                patience *= 4
            self._begin()
            for move in moves:
                self.attempt(*move, Budget(LENIENCY * SECONDS))
        raise RuntimeError("The step ran away however it was played.")

    def attempt(self, action: Action, killed: Killed, budget: Budget) -> Observation:
        """One way to play a step. After Overrun or Starved, the episode has to be rebuilt."""
        if self.done:
            raise EpisodeOver(EPISODE_OVER)
        if self._interrupted:
            raise RuntimeError("An earlier step failed half-way, so this episode cannot be scored.")
        self._interrupted = True
        self.step_count += 1
        backend, granted = self._backend, budget.seconds
        backend.runs_jobs = Killed.JOBS not in killed
        with budget.in_force():
            if isinstance(action, Finish):
                score, grade = backend.grade(action)
                self.observation = self._observe(notice(grade.reasons).output, 0, score, grade)
            else:
                result = self._carry_out(action, Killed.LINE in killed)
                budget.seconds = granted  # a slow line must not count against the jobs that follow it
                self.observation = self._after(result)
        self._moves += (Move(action, killed),)
        self._interrupted = False
        if self.done:
            self.close()
        return self.observation

    def fork(self) -> Self:
        """An independent copy, for trying out another way from here."""
        clone = copy.copy(self)
        clone._backend = self._backend.fork()
        return clone

    def would_change(self, action: Action) -> bool:
        """Whether the action would alter any file, process, service or object. It is tried on a fork."""
        if not isinstance(action, RunCommand):
            return False
        with closing(self._backend.fork()) as trial:
            before = trial.changes()
            try:
                trial.run(action.command)
            except Overrun:
                return False  # it would be killed, and undone
            return trial.changes() != before

    def objection_to(self, diagnosis: Diagnose) -> str:
        """Why it would be refused, as for an unknown name, or else nothing."""
        meaning = self._meaning_of(diagnosis)
        return f"{meaning}\n" if isinstance(meaning, str) else ""

    def close(self) -> None:
        """Free the shell. An episode that ends does this by itself."""
        self._backend.close()

    def _after(self, result: Result) -> Observation:
        backend = self._backend
        output = _cut(result.output, OUTPUT_LIMITS[self.setup.difficulty])
        backend.end_step(result, output)
        if backend.is_over or self.step_count >= self._max_steps:
            return self._observe(output, result.exit_code, *backend.grade(None))
        return self._observe(output, result.exit_code, backend.earned)

    def _carry_out(
        self, action: RunCommand | ReadLog | SearchLogs | Diagnose | SuggestFix, killed: bool
    ) -> Result:
        match action:
            case RunCommand(command=command):
                return self._backend.run(command, killed=killed)
            case ReadLog():
                return self._read_log(action)
            case SearchLogs(keyword=keyword):
                if not keyword.strip():
                    return refusal("search_logs needs a keyword.")
                return _listing(self._backend.matching_lines(keyword))
            case Diagnose():
                return self._diagnose(action)
            case SuggestFix(fix_action=text):
                return self._backend.suggest_fix(text)

    def _read_log(self, action: ReadLog) -> Result:
        name, known = action.service_name.strip().lower().removesuffix(".service"), self._backend.log_names()
        if name not in known:
            return refusal(f"There is no log for {name[:100]!r}. There are logs for: {', '.join(known)}.")
        if action.num_lines < 1:
            return refusal("num_lines must be at least 1.")
        return _listing(self._backend.latest_lines(name, action.num_lines))

    def _diagnose(self, action: Diagnose) -> Result:
        meaning = self._meaning_of(action)
        if isinstance(meaning, str):
            return refusal(meaning)
        self._diagnosed = True
        self._backend.diagnose(meaning, action.explanation)
        return notice([f"Diagnosis recorded: {meaning[0]}, {meaning[1]}."])

    def _meaning_of(self, action: Diagnose) -> tuple[str, Cause] | str:
        """The culprit and the cause, or else why it is refused."""
        if self._diagnosed:
            return "This episode has had its one diagnosis."
        cause = parse_cause(action.error_type)
        if cause is None:
            return f"Unknown error_type; the diagnosis was not used up. Choose from: {', '.join(Cause)}."
        text = action.root_cause_service.strip()
        name = posixpath.basename(text.lower())
        culprit = name if name == "none" else self._backend.culprit_called(name)
        if (text.startswith("/") or not culprit) and self._backend.is_a_file(text):
            culprit = text
        if culprit is None:
            return (
                f"Unknown root_cause_service; the diagnosis was not used up. Name {self._backend.culprits}, "
                "or none."
            )
        if (culprit == "none") != (cause is Cause.NONE):
            return "For no fault, both fields must be none; the diagnosis was not used up."
        return culprit, cause

    def _observe(self, output: str, exit_code: int, total: float, grade: Grade | None = None) -> Observation:
        earlier, self.total_reward = self.total_reward, total
        return Observation(
            task_description=self._description,
            output=output,
            exit_code=exit_code,
            available_services=self._backend.services,
            steps_left=0 if grade else self._max_steps - self.step_count,
            step_reward=round(total - earlier, 4),
            total_reward=total,
            task_score=total if grade else None,
            grade=grade,
        )
