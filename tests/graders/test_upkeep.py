"""A rule counts as rotating a log wherever it puts the copy, and whatever it calls it."""

import pytest

from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.playing import finish, repaired, run

RULE = f"/etc/logrotate.d/{healthy_host(0).site[Role.APP].name}"


def graded(edit):
    episode, _ = repaired("disk_full", difficulty=2)
    run(episode, f"sed -i '{edit}' {RULE}")
    return finish(episode, "fixed").grade


@pytest.mark.parametrize(
    "lines",
    [
        r"dateext\n\tdateformat -%Y%m%d",
        r"olddir /var/log/old\n\tcreateolddir",
        "compressoptions -9",
        "extension .log",
    ],
)
def test_a_valid_rule_leaves_a_repair_solved(lines):
    grade = graded(rf"s|weekly|daily\n\t{lines}|")
    assert grade.solved, grade.reasons


@pytest.mark.parametrize("edit", ["s|weekly|olddir /var/log/missing|", "s|copytruncate|copy|"])
def test_a_rule_that_leaves_the_log_growing_does_not(edit):
    assert any("nothing would rotate" in reason for reason in graded(edit).reasons)
