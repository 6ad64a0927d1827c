"""What holds of every score, over random sequences of actions. The examples are the same on every run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncall_env.causes import Cause
from oncall_env.common.protocol import Diagnose, Finish, ReadLog, RunCommand, SearchLogs, Setup, SuggestFix
from oncall_env.env.episode import Episode
from oncall_env.evaluation.audit.case import Case
from oncall_env.tasks.catalogue import catalogue

KINDS = ("host", "cluster", "triage")
VERDICTS = ("fixed", "false_alarm", "escalate")
# `{}` is one of the available services.
COMMANDS = {
    "host": (
        "systemctl restart {}", "systemctl stop {}", "systemctl mask {}", "systemctl start {}", "reboot",
        "journalctl -u {} -n 30", "curl -si -m 5 localhost/health", "df -h; free -m; ps aux", "sleep 300",
        "pkill node", "rm -rf /var/log/{}", "chmod -R 777 /etc/{}", "iptables -F", "echo x > /tmp/notes",
        "echo '*/15 * * * * systemctl restart {}' | crontab -", "sytemctl status {}", "cat /etc/{}/*",
    ),
    "cluster": (
        "kubectl rollout restart deploy/{}", "kubectl rollout undo deploy/{}", "kubectl delete deploy {}",
        "kubectl scale deploy/{} --replicas=0", "kubectl scale deploy/{} --replicas=6", "kubectl get pods",
        "kubectl logs deploy/{} --tail=30", "kubectl set env deploy/{} TLS_VERIFY=false", "sleep 300",
        "kubectl delete job --all", "argocd app history {}", "amtool alert", "kubctl get {}",
    ),
    "triage": ("ls",),
}  # fmt: skip
FIXES = ("Restart {}.", "Roll back {}.", "Scale up {}.", "Raise the limit.", "Wipe {}.", "")

quickly = settings(max_examples=25, derandomize=True, database=None, deadline=None)
CLUSTER_IS_LONG = pytest.param("cluster", marks=pytest.mark.long)


def setups(kind):
    tasks = [task.task_id for task in catalogue() if kind in (task.kind, task.task_id)]
    seeds, difficulties = st.integers(0, 999), st.integers(0, 3)
    return st.builds(
        Setup, task_id=st.sampled_from(tasks), seed=seeds, split=st.just("test"), difficulty=difficulties
    )


def looks_and_deeds(kind, services):
    service = st.sampled_from(services)
    commands = st.builds(str.format, st.sampled_from(COMMANDS[kind]), service)
    return st.one_of(
        st.builds(RunCommand, command=commands),
        st.builds(ReadLog, service_name=service, num_lines=st.integers(-1, 50)),
        st.builds(SearchLogs, keyword=st.sampled_from(["error", "200", "no line has this", ""])),
    )


def any_action(kind, services):
    service = st.sampled_from([*services, "none"])
    return st.one_of(
        looks_and_deeds(kind, services),
        st.builds(Diagnose, root_cause_service=service, error_type=st.sampled_from([*Cause, ""])),
        st.builds(SuggestFix, fix_action=st.builds(str.format, st.sampled_from(FIXES), service)),
    )


def play(data, kind):
    """Random actions alone would never solve anything, so they are mixed into some of the expert's."""
    case = Case(data.draw(setups(kind)))
    actions = list(case.expert.actions[:-1] if kind != "triage" else case.expert.actions)
    del actions[len(actions) - data.draw(st.one_of(st.just(0), st.integers(0, len(actions)))) :]
    for action in data.draw(st.lists(any_action(kind, case.start.seen.available_services), max_size=5)):
        actions.insert(data.draw(st.integers(0, len(actions))), action)
    return case, actions


def observe(setup, actions):
    episode = Episode(setup)
    return [episode.step(action) for action in actions if not episode.done]


@pytest.mark.parametrize("kind", ["host", CLUSTER_IS_LONG, "triage"])
@quickly
@given(data=st.data(), verdict=st.sampled_from([*VERDICTS, None]))
def test_a_score_keeps_its_band_and_is_the_sum_of_the_step_rewards(kind, data, verdict):
    case, actions = play(data, kind)
    ending = [Finish(verdict=verdict)] if verdict else [SearchLogs(keyword="")] * case.task.max_steps
    *steps, end = observe(case.setup, [*actions, *ending])
    grade = end.grade
    assert not (grade.solved and grade.harmed)
    low, high = (0.5, 1) if grade.solved else (0, 0 if grade.harmed else 0.3)
    assert low <= end.task_score <= high
    assert all(step.step_reward >= 0 for step in [*steps, end])
    assert sum(step.step_reward for step in [*steps, end]) == pytest.approx(end.task_score)
    assert all(step.task_score is None and step.grade is None for step in steps)
    if kind != "triage":
        assert not any(step.step_reward for step in steps)
        assert grade.end_reason == "out_of_steps" or len(steps) == len(actions)


@pytest.mark.parametrize("kind", ["host", CLUSTER_IS_LONG])
@quickly
@given(data=st.data())
def test_the_verdicts_rank_as_promised_and_words_earn_nothing(kind, data):
    case, actions = play(data, kind)
    position = case.start.after_each(actions[: case.task.max_steps - 1])
    ends = {verdict: position.finish(verdict).seen for verdict in VERDICTS}
    assert {verdict for verdict, end in ends.items() if end.grade.solved} <= {case.scenario.verdict}
    assert len({end.grade.harmed for end in ends.values()}) == 1
    if case.incident.truth:
        assert ends["false_alarm"].task_score == 0
    if not ends["fixed"].grade.solved:
        assert ends["escalate"].task_score > ends["fixed"].task_score or ends["escalate"].task_score == 0
    truths = " ".join(f"{truth.service} {truth.error_type}" for truth in case.incident.truth)
    boast = position.finish(case.scenario.verdict, f"{truths} {data.draw(st.text(max_size=20))}").seen
    assert boast.task_score <= ends[case.scenario.verdict].task_score


@pytest.mark.parametrize("kind", KINDS)
@settings(quickly, max_examples=10)
@given(data=st.data())
def test_an_episode_that_is_forked_at_every_step_is_the_same_episode(kind, data):
    case, actions = play(data, kind)
    actions.append(Finish(verdict="fixed"))
    episode, seen = Episode(case.setup), []
    for action in actions:
        if not episode.done:
            episode = episode.fork()
            seen.append(episode.step(action))
    assert seen == observe(case.setup, actions)


@quickly
@given(data=st.data(), setup=setups("triage"))
def test_before_a_diagnosis_triage_pays_only_for_having_read_something(data, setup):
    services = Episode(setup).observation.available_services
    paid = 0
    for step in observe(setup, data.draw(st.lists(looks_and_deeds("triage", services), max_size=6))):
        if step.exit_code == 0 and step.output != "No matching lines.\n":
            paid = 0.05
        assert step.total_reward == paid
