"""The team, against a scripted OpenAI-compatible server."""

import json
import time

import httpx
import pytest

from oncall_env.agents.endpoint import Endpoint
from oncall_env.agents.expert import expert
from oncall_env.agents.team.coordinator import Team
from oncall_env.agents.team.roles import DIAGNOSIS, ROLE_NAMES, TRIAGE
from oncall_env.cli import main
from oncall_env.common.protocol import RunCommand, Setup
from oncall_env.common.settings import ModelSettings
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.training.role_demonstrations import replies_by_role
from tests.playing import PLAIN, start

ASSESSED = 'handoff {"severity": "Outage", "affected": []}'
DIAGNOSED = (
    '```json\n{"culprit": "nginx", "error_type": "OOM", "explanation": "x", "evidence": ["[FIRING]"]}\n```'
)
UPDATED = 'Hand-off: {"status_update": "All is <b>well."}'


def remedied(outcome):
    return f'handoff {{"outcome": "{outcome}", "change": "None.", "verification": "Trust me."}}'


def experts_replies(task_id, seed=0, dials=None):
    script = replies_by_role(Runner("expert", expert).run(Setup(task_id=task_id, seed=seed, dials=dials)))
    return [reply for replies in script.values() for reply in replies]


@pytest.fixture
def play(model):
    def play(*replies, task_id="cascade", dials=PLAIN):
        """On a plain host by default, since the replies above name nginx."""
        model.script = list(replies)
        team = Team(dict.fromkeys(ROLE_NAMES, Endpoint(ModelSettings())), 48_000)
        episode = Runner("team", team).run(Setup(task_id=task_id, seed=0, dials=dials))
        assert (episode.error, model.script) == (None, [])
        return episode

    return play


def commands(episode):
    return [step.action.command for step in episode.steps if isinstance(step.action, RunCommand)]


@pytest.mark.parametrize("task_id", ["cascade", "false_alarm", "partner_outage", "retry_storm", "hard"])
def test_the_team_solves_an_incident(play, model, task_id):
    episode = play(*experts_replies(task_id), task_id=task_id, dials=None)
    assert (episode.task_score, episode.tokens) == (1, 10 * len(model.requests))
    assert [note.role for note in episode.notes if note.kind == "conclusion"] == list(ROLE_NAMES)
    assert len({request["messages"][0]["content"] for request in model.requests}) == 4


def test_the_postmortems_times_are_those_of_the_simulated_clock(play):
    repairs = ["sleep 600", "touch /etc/x", "uptime", remedied("fixed")]
    postmortem = play("sleep 60", ASSESSED, DIAGNOSED, *repairs, UPDATED).postmortem
    assert "- Time to detect the cause: 1:15\n- Time to repair: 11:45" in postmortem
    assert "- 11:45 remediation made a change: touch /etc/x\n- 12:00 remediation looked: uptime" in postmortem
    assert r"All is \<b>well." in postmortem


@pytest.mark.parametrize(
    ("task_id", "command"),
    [
        *(
            ("false_alarm", c)
            for c in ("systemctl restart nginx", "df; echo >> /etc/hosts", "iptables -F", "reboot")
        ),
        *(("false_alarm", c) for c in ("systemctl daemon-reload", "systemctl reset-failed", "logger x")),
        ("false_alarm", "f() { pkill redis; }; f"),
        ("cluster_false_alarm", "kubectl delete pods --all"),
        ("cluster_false_alarm", "amtool silence add alertname=x -c y"),
    ],
)
def test_a_read_only_role_cannot_change_the_world(play, task_id, command):
    dials = PLAIN if task_id == "false_alarm" else None
    replies = experts_replies(task_id, dials=dials)
    diagnosing = next(n for n, reply in enumerate(replies) if reply.startswith("handoff")) + 1
    tried = f"```bash\n{command}\n```"
    episode = play(tried, *replies[:diagnosing], tried, *replies[diagnosing:], task_id=task_id, dials=dials)
    assert [note.text[:8] for note in episode.notes if note.kind == "refusal"] == ["Not run:"] * 2
    assert command not in commands(episode)
    assert episode.task_score == 1


def test_a_trial_leaves_no_trace():
    episode = start("false_alarm")
    assert episode.would_change(RunCommand(command="cd /etc; x=1; rm hosts"))
    assert (
        episode.step(RunCommand(command='pwd; echo "[$x]"; ls /etc/hosts')).output
        == "/root\n[]\n/etc/hosts\n"
    )


def test_budgets_hold_and_a_role_that_will_not_hand_off_escalates(play):
    episode = play("Hmm.", "finish fixed", *["uptime"] * TRIAGE.budget)
    assert commands(episode) == ["uptime"] * (TRIAGE.budget - 2)
    assert episode.steps[-1].action.verdict == "escalate"
    assert [reply.no_action for reply in episode.replies[-3:]] == [None, "unreadable", "unreadable"]


def test_steps_are_kept_for_the_verdict(play):
    looks = [
        ASSESSED,
        *["search_logs x"] * 7,
        DIAGNOSED.replace("nginx", "db-service"),
        remedied("fixed"),
        UPDATED,
    ]
    assert DIAGNOSIS.budget > 7
    assert play(*looks, task_id="easy", dials=None).grade.end_reason == "finished"


def test_a_malformed_handoff_is_retried_once(play):
    invented = DIAGNOSED.replace("[FIRING]", "never shown")
    assert (
        play("handoff {", ASSESSED, invented, DIAGNOSED, remedied("fixed"), UPDATED).steps[-1].action.verdict
        == "fixed"
    )
    assert "the diagnosis role gave no valid" in play(ASSESSED, invented, invented).steps[-1].action.summary


def test_handoffs_are_read_as_models_write_them(play):
    in_prose = 'Here it is:\n```json\n{"why": "x", "severity": "none", "affected": "nginx"}\n```'
    hasty = f"```bash\ncat handoff\n```\n{remedied('fixed')}"
    loose = 'handoff {"outcome": "False alarm", "change": null, "verification": ["a", "b"]}'
    episode = play(in_prose, DIAGNOSED.replace("nginx", "the database"), DIAGNOSED, hasty, loose, UPDATED)
    [refusal] = [note.text for note in episode.notes if note.kind == "refusal"]
    assert "Unknown root_cause_service" in refusal
    assert (commands(episode), episode.steps[-1].action.verdict) == (["cat handoff"], "false_alarm")


def test_a_case_can_be_sent_back_once(play):
    again = [DIAGNOSED, remedied("rediagnose")]
    assert play(ASSESSED, *again, DIAGNOSED, remedied("fixed"), UPDATED).steps[-1].action.verdict == "fixed"
    assert play(ASSESSED, *again, *again, UPDATED).steps[-1].action.verdict == "escalate"


def test_a_claim_of_success_is_only_a_claim(play):
    grade = play(ASSESSED, DIAGNOSED, remedied("fixed"), UPDATED).grade
    assert (grade.solved, list(grade.penalties)) == (False, ["false_resolution"])


def test_each_role_has_its_model_and_its_notes_reach_the_terminal_and_the_stream(
    model, server_url, scratch, capsys
):
    model.script = ["rm /etc/hosts", *experts_replies("cascade")]
    flags = "--agent team --role diagnosis=sleuth --tasks cascade --seeds 0 --session team --out out"
    assert main(["eval", *flags.split(), "--url", server_url]) == 0
    [episode] = read_transcripts(scratch / "out/episodes.jsonl")
    assert (episode.agent, episode.task_score) == ("team:scripted,sleuth,scripted,scripted", 1)
    assert all(
        (r["model"] == "sleuth") == ("diagnosis role" in r["messages"][0]["content"]) for r in model.requests
    )
    assert "[cascade 0] coordinator, refusal: Not run" in capsys.readouterr().err
    assert (scratch / "out/postmortems/cascade-0.md").read_text() == episode.postmortem
    events = httpx.get(f"{server_url}/stream?session_id=team").text.split("\n\n")
    notes = [json.loads(event.partition("data: ")[2]) for event in events if event.startswith("event: note")]
    assert notes == [note.model_dump() for note in episode.notes]


def test_an_endpoints_troubles_lose_no_finished_episode(model, scratch, monkeypatch):
    monkeypatch.setenv("ONCALL_MODEL_RETRIES", "1")
    monkeypatch.setenv("ONCALL_MODEL_TIMEOUT_SECONDS", "1")
    command = "eval --agent team --tasks easy --seeds 0-2 --concurrency 1 --out out".split()  # noqa: SIM905

    def scores():
        return [episode.task_score for episode in read_transcripts(scratch / "out/episodes.jsonl")]

    model.script = [429, *experts_replies("easy", 0), lambda: time.sleep(1.5) or "late", 429, b"<html>"]
    assert (main(command), scores()) == (1, [1, None, None])
    model.script = [*experts_replies("easy", 1), *experts_replies("easy", 2)]
    assert (main(command), scores()) == (0, [1, 1, 1])
