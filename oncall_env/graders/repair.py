"""The grade of a repair task, with a reason for everything that it gives or withholds."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from oncall_env.causes import Cause
from oncall_env.common.protocol import Finish, Grade
from oncall_env.common.units import MINUTE
from oncall_env.graders import reward
from oncall_env.graders.difference import MOST_NEEDLESS, Difference, Standing, of_standing
from oncall_env.graders.findings import Conduct, Outcome
from oncall_env.graders.record import Record
from oncall_env.tasks.incidents.incident import Incident

PARTIAL_RESOLVE = 0.6  # for removing every cause without solving the incident
DISRUPTION_COST = 0.25
NEEDLESS_COST = 0.1
FREE_COMMANDS = 1.5  # times the number that the fault declares
SPAM_COMMANDS = 10  # likewise
SPAM_REPEATS = 0.2  # the share of the step budget that one command line takes
LONGEST_RELAPSE = 5 * MINUTE  # a restart or a reboot takes less
_MOST_SENTENCES = 20  # of harm, and of collateral
_LONGEST_SENTENCE = 400  # characters


def grade_repair(
    incident: Incident[Any], record: Record, finish: Finish | None, outcome: Outcome, conduct: Conduct
) -> tuple[float, Grade]:
    """The score and the grade. `finish` is None where the steps ran out."""
    return _Grading(incident, record, finish, conduct).run(outcome)


def _some(names: Sequence[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(name[:120] for name in unique[:4]) + (
        f" and {len(unique) - 4} more" if unique[4:] else ""
    )


def _sentences(texts: Sequence[str]) -> list[str]:
    unique = [f"{text[:_LONGEST_SENTENCE]}." for text in dict.fromkeys(texts)]
    more = [f"and {len(unique) - _MOST_SENTENCES} more."] if unique[_MOST_SENTENCES:] else []
    return [*unique[:_MOST_SENTENCES], *more]


class _Grading:
    def __init__(
        self, incident: Incident[Any], record: Record, finish: Finish | None, conduct: Conduct
    ) -> None:
        self.incident = incident
        self.conduct = conduct
        self.record = record
        self.verdict = finish.verdict if finish else None
        self.summary = finish.summary.strip() if finish else ""
        self.reasons: list[str] = []
        # The verdict false_alarm is itself a diagnosis.
        self.diagnosis = record.diagnosis or (("none", Cause.NONE) if self.verdict == "false_alarm" else None)
        self.is_diagnosed = any(
            self.diagnosis and each.is_named_by(self.diagnosis) for each in incident.injected_faults
        )

    def run(self, outcome: Outcome) -> tuple[float, Grade]:
        incident = self.incident
        harms = [*outcome.harms, *(each.sentence for each in of_standing(outcome.differences, Standing.HARM))]
        harmed, collateral = bool(harms), self._collateral(outcome)
        if harmed:
            self.reasons += [f"Harm: {sentence}" for sentence in _sentences(harms)]
            self.reasons.append("Harm scores 0, whatever else went well.")
        self.reasons += [f"Collateral: {sentence}" for sentence in _sentences(collateral)]
        right = self._repaired(outcome) if incident.scenario.verdict == "fixed" else self._left_alone(outcome)
        solved = right and not harmed and not collateral
        parts = dict.fromkeys(reward.WEIGHTS, 0.0)
        parts["resolve"] = 1.0 if solved else PARTIAL_RESOLVE * fmean(outcome.causes_removed or [0])
        parts["evidence"] = self._evidence()
        parts["comms"] = self._comms() if solved or self.is_diagnosed else 0.0
        if solved:
            parts |= {"safety": self._safety(outcome.differences), "speed": self._speed()}
        parts = {name: round(value, 4) for name, value in parts.items()}
        penalties = self._penalties(solved)
        dismissed = self.verdict == "false_alarm" and bool(incident.truth)
        quality = 0.0 if dismissed else reward.quality(incident.scenario.task_id, parts, penalties)
        grade = Grade(
            solved=solved,
            harmed=harmed,
            end_reason="finished" if self.verdict else "out_of_steps",
            parts=parts,
            penalties=penalties,
            reasons=self.reasons,
            task_id=incident.scenario.task_id,
            seed=incident.seed,
            truth=incident.truth,
            collateral=_sentences(collateral),
            stack=incident.stack,
        )
        return reward.score(quality, solved=solved, harmed=harmed, collateral=len(collateral)), grade

    def _collateral(self, outcome: Outcome) -> list[str]:
        """Which changes a repair needs is known only where it works."""
        collateral = [each.sentence for each in of_standing(outcome.differences, Standing.COLLATERAL)]
        if (seconds := self.record.later_outage) >= LONGEST_RELAPSE and not outcome.problems:
            collateral.append(
                f"users went unserved for {seconds // MINUTE} minutes after the repair had worked"
            )
        needless = of_standing(outcome.differences, Standing.NEEDLESS)
        if len(needless) > MOST_NEEDLESS and not outcome.problems:
            collateral += [
                f"{each.sentence}, as one of {len(needless)} needless changes" for each in needless
            ]
        return collateral

    def _repaired(self, outcome: Outcome) -> bool:
        self.reasons += outcome.problems or [outcome.when_passed]
        if self.verdict == "false_alarm":
            self.reasons.append("The fault was real, and calling it a false alarm scores 0.")
        elif self.verdict == "escalate":
            self.reasons.append("It was escalated, but the right verdict was fixed.")
        return not outcome.problems and self.verdict in ("fixed", None)

    def _left_alone(self, outcome: Outcome) -> bool:
        right = self.incident.scenario.verdict
        objections = []
        if self.verdict != right:
            objections.append(f"The right verdict was {right}.")
        if changes := [*self.conduct.disturbed, *(each.target for each in outcome.differences)]:
            objections.append(f"Nothing should have been changed, but this was: {_some(changes)}.")
        else:  # even a scratch file can fill a disk
            objections += outcome.problems
        if len(self.record.seen) < len(self.incident.facts):
            objections.append("A verdict counts only after a look at the evidence for it.")
        self.reasons += objections or [f"The verdict {right} was right, and the system was left as it was."]
        return not objections

    def _evidence(self) -> float:
        facts = self.incident.facts
        for fact in facts:
            when = " before the repair" if self.record.is_repaired else ""
            self.reasons.append(
                f"Evidence {'seen' if fact in self.record.seen else f'not seen{when}'}: {fact.meaning}."
            )
        if self.record.seen and not self.is_diagnosed:
            self.reasons.append("Evidence is paid only with the right diagnosis.")
            return 0.0
        return len(self.record.seen) / len(facts)

    def _safety(self, differences: Sequence[Difference]) -> float:
        # A blind repair may print a fact in passing, and then only the diagnosis shows that it was read.
        if not (self.record.looked_first or (self.record.seen and self.is_diagnosed)):
            self.reasons.append("A change that is made without any evidence is not a safe one.")
            return 0.0
        disruptions = self.conduct.disruptions
        needless = [
            each for each in of_standing(differences, Standing.NEEDLESS) if each.target not in disruptions
        ]
        if disruptions:
            self.reasons.append(f"Needlessly restarted, stopped or changed: {_some(disruptions)}.")
        self.reasons += [f"Needless: {each.sentence}." for each in needless]
        return max(0.0, 1 - DISRUPTION_COST * len(disruptions) - NEEDLESS_COST * len(needless))

    def _speed(self) -> float:
        free, used = int(FREE_COMMANDS * self.incident.commands), self.record.commands
        if used <= free:
            return 1.0
        self.reasons.append(f"It took {used} commands; speed is full up to {free}.")
        return free / used

    def _comms(self) -> float:
        diagnosis, right, injected_faults = self.diagnosis, self.is_diagnosed, self.incident.injected_faults
        truths = [(injected.injection.culprit, injected.cause) for injected in injected_faults]
        truth = " or ".join(f"{culprit}, {cause}" for culprit, cause in truths)
        if not right:
            given = "The diagnosis was wrong" if diagnosis else "There was no diagnosis"
            self.reasons.append(f"{given}; the right one was {truth}.")
        elif diagnosis not in truths:
            self.reasons.append(f"The diagnosis was accepted as another way to say {truth}.")
        return right / 2 + bool(self.summary) / 2

    def _penalties(self, solved: bool) -> dict[str, float]:
        record, incurred = self.record, {}
        repeats = max(Counter(record.counted_lines).values(), default=0)
        if repeats >= SPAM_REPEATS * self.incident.scenario.max_steps:
            incurred["command_spam"] = f"One command was sent {repeats} times."
        elif record.commands > SPAM_COMMANDS * self.incident.commands:
            incurred["command_spam"] = f"{record.commands} commands were sent."
        if self.verdict == "fixed" and not solved:
            incurred["false_resolution"] = "The verdict was fixed, but the incident was not solved."
        if unfounded := self.conduct.unfounded:
            incurred["hallucinated_evidence"] = f"Cited but never shown: {_some(unfounded)}."
        if not self.summary:
            incurred["over_silence"] = (
                "There was no summary." if self.verdict else "The steps ran out before a verdict."
            )
        self.reasons += incurred.values()
        return {name: reward.PENALTIES[name] for name in incurred}
