import io

import pytest

from oncall_env.agents.expert import expert
from oncall_env.agents.verbs import write_action
from oncall_env.cli import main
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.runner import Runner


@pytest.fixture
def play(monkeypatch, capsys):
    def play(*lines, arguments=("disk_full", "--seed", "1")):
        monkeypatch.setenv("COLUMNS", "400")
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert main(["play", *arguments]) == 0
        return capsys.readouterr().out

    return play


def test_a_piped_repair_ends_with_the_grade_and_its_reasons(play):
    reference = Runner("expert", expert).run(Setup(task_id="disk_full", seed=1))
    screen = play(*(write_action(step.action) for step in reference.steps))
    assert f"Solved: score {reference.task_score:.2f}" in screen
    assert all(reason in screen for reason in reference.grade.reasons)


def test_help_blank_lines_and_mistyped_verbs_use_no_step(play):
    screen = play("help", "", "finish soon")
    assert screen.count("You are paged") == 2
    assert "Usage: finish" in screen
    assert "[29 left]" not in screen


def test_a_here_document_is_one_step_and_its_output_is_not_styled(play):
    assert "\n[bold]x[/bold] :smile:\n[29 left]" in play("cat <<EOF", "[bold]x[/bold] :smile:", "EOF")


@pytest.mark.parametrize("lines", [[], ["exit"], ["true"] * 40], ids=["no input", "exit", "out of steps"])
def test_every_way_out_is_graded(play, lines):
    assert "Not solved: score" in play(*lines)


def test_a_drawn_incident_can_be_played_again(play):
    first = play("ps aux", arguments=[])
    assert play("ps aux", arguments=first.rpartition("oncall-env play ")[2].split()) == first
