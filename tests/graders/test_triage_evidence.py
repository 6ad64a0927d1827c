"""Which lines of a log let a diagnosis count."""

import pytest

from oncall_env.cluster import logs
from oncall_env.common.protocol import SuggestFix
from oncall_env.graders.triage.payment import Account
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import finish, investigated, start


@pytest.fixture(params=["medium", "triage_false_alarm"])
def incident(request):
    return stage_incident(request.param, 0, "train", 2)


@pytest.fixture
def line(incident):
    """One that is evidence."""
    culprit, entry = incident.injected_faults[0].injection.culprit, incident.world.plan.entry
    lines = reversed(logs.lines(incident.world))
    return next(
        each for each in lines if (each.blames == culprit if incident.truth else each.workload == entry)
    )


def counts(incident, line, output):
    return Account(incident).after_reading([line], output).has_evidence


def test_a_line_counts_only_if_it_was_received(incident, line):
    assert counts(incident, line, line.text)
    assert not counts(incident, line, "[... cut ...]")


def test_a_line_from_before_the_incident_does_not_count(incident, line):
    assert not counts(incident, line._replace(time=incident.before.now), line.text)


def test_a_line_about_another_service_does_not_count(incident, line):
    assert not counts(incident, line._replace(workload="other", blames="other"), line.text)


def test_reading_on_does_not_lose_the_evidence(incident, line):
    account = Account(incident).after_reading([line], line.text)
    assert account.after_reading([line._replace(time=0)], line.text).has_evidence


def test_words_that_name_no_change_earn_no_bonus():
    end = investigated("medium")[0].step(SuggestFix(fix_action="Look into it."))
    assert (end.task_score, "names no change" in end.output) == (0.8, True)


def test_a_grade_always_has_a_reason():
    assert finish(start("medium")).grade.reasons == ["There was no diagnosis."]
    assert "The diagnosis was right" in finish(investigated("medium")[0]).output
