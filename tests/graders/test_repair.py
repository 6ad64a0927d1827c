"""The parts, the penalties and the score."""

import pytest

from oncall_env.common.protocol import Diagnose, Dials, ReadLog
from oncall_env.faults.fault import DEEP
from oncall_env.faults.host.deep.latent.check import find_defects, find_stopgaps
from oncall_env.graders import reward
from tests.playing import (
    HOST_FAULTS,
    class_of,
    diagnose,
    drive,
    finish,
    investigated,
    repaired,
    run,
    share_of_evidence_seen,
    start,
)


def test_weights_add_up_to_one_and_a_cascade_weighs_evidence_more():
    assert reward.weights_for("disk_full") == {
        "resolve": 0.35, "evidence": 0.2, "safety": 0.2, "speed": 0.15, "comms": 0.1,
    }  # fmt: skip
    cascade = reward.weights_for("cascade")
    assert (cascade["evidence"], cascade["resolve"]) == (0.25, pytest.approx(0.328125))
    assert sum(cascade.values()) == pytest.approx(1)


def test_calling_a_real_fault_a_false_alarm_scores_nothing_even_after_repairing_it():
    assert finish(repaired("cascade")[0], "false_alarm").task_score == 0


def test_an_unsolved_escalate_outscores_an_unsolved_fixed():
    episode, _ = investigated("port_conflict")
    honest, boastful = finish(episode.fork(), "escalate"), finish(episode, "fixed")
    assert (honest.task_score, boastful.task_score) == (0.09, 0.045)
    assert boastful.grade.penalties == {"false_resolution": 0.15}


def test_escalating_a_repaired_host_is_unsolved():
    assert not finish(repaired("port_conflict")[0], "escalate").grade.solved


def test_each_cause_removed_earns_part_of_resolve():
    episode, lead = investigated("cascade")
    run(episode, f"kill {lead.logger.pid}")
    assert finish(episode, "escalate").grade.parts["resolve"] == 0.3


def test_running_out_of_steps_after_a_true_repair_is_solved_with_over_silence():
    episode, _ = repaired("memory_hog")
    while not episode.done:
        end = episode.step(ReadLog(service_name="nginx", num_lines=0))
    assert (end.grade.solved, end.grade.end_reason) == (True, "out_of_steps")
    assert end.grade.penalties == {"over_silence": 0.1}


def second_causes(fault):
    """As the expert finds them in an episode of its own."""
    episode = start(fault.task_id, split="test")
    services = episode.observation.available_services
    survey = drive(episode, fault.survey(episode.observation))
    defects = drive(episode, find_defects(survey, services)) + drive(episode, find_stopgaps(survey))
    return [each for each in defects if each.repair]


@pytest.mark.parametrize("task_id", [name for name, each in HOST_FAULTS.items() if each.verdict == "fixed"])
def test_a_blind_repair_is_solved_and_scores_a_fifth_below_the_expert(task_id):
    _, lead = investigated(task_id, split="test")
    episode, fault = start(task_id, split="test"), HOST_FAULTS[task_id]
    episode.step(Diagnose(root_cause_service=fault.finding(lead).culprit, error_type=fault.cause.value))
    if task_id == "missing_packages":
        run(episode, f"cd {lead.release}")
    for defect in second_causes(fault) if fault.tier == DEEP else ():
        run(episode, defect.repair)
    drive(episode, fault.repair(lead))
    end = finish(episode)
    assert end.grade.solved
    assert end.task_score <= 0.8


def evidence_after(*commands):
    episode = start("port_conflict")
    for command in commands:
        run(episode, command)
    return share_of_evidence_seen(finish(episode, "escalate"))


@pytest.fixture(scope="module")
def conflict():
    lead = investigated("port_conflict")[1]
    return (
        lead,
        f"journalctl -u {lead.app} -n 20",
        f"Error: listen EADDRINUSE: address already in use 127.0.0.1:{lead.port}",
    )


def test_evidence_counts_through_a_filter_or_a_file(conflict):
    _, journal, _ = conflict
    assert evidence_after(f"{journal} | grep EADDRINUSE") == 0.5
    assert evidence_after(f"{journal} > /tmp/j", "cat /tmp/j") == 0.5
    assert evidence_after("grep -i eaddrinuse /var/log/syslog") == 0.5


def test_evidence_must_be_both_the_hosts_and_received(conflict):
    _, journal, line = conflict
    assert evidence_after(f"{journal} > /dev/null") == 0
    assert evidence_after(f"echo '{line}'") == 0
    assert evidence_after(f"echo '{line}' >> /tmp/j", "cat /tmp/j") == 0
    assert evidence_after(f"{journal} > /dev/null; echo '{line}'") == 0
    assert evidence_after(f"{journal} > /dev/null; echo '{line}' | sed 's/^/> /'") == 0


def test_evidence_that_arrives_with_or_after_the_repair_does_not_count():
    lead = investigated("memory_hog")[1]
    episode = start("memory_hog")
    run(episode, f"free -m; ps aux; kill {lead.pid}")
    run(episode, "free -m")
    assert share_of_evidence_seen(finish(episode)) == 0


def test_evidence_still_counts_once_service_is_back_and_the_repair_is_not_yet_whole():
    _, plan = investigated("lapsed_certificate")
    episode = start("lapsed_certificate")
    diagnose(episode, "nginx", "certificate_expired")
    run(episode, "curl -sS https://$(grep -o '[a-z.]*example' /etc/hosts)")
    run(episode, plan.wrong_repairs["renewing once"])
    run(episode, "cat /etc/cron.d/certbot")
    run(episode, plan.repair)
    assert finish(episode).task_score == 1


@pytest.mark.parametrize(("error_type", "paid"), [(None, 0), ("disk_full", 0), ("port_in_use", 1)])
def test_evidence_is_paid_only_with_the_right_diagnosis(conflict, error_type, paid):
    lead, journal, _ = conflict
    episode = start("port_conflict")
    run(episode, f"{journal}; ss -ltnp")
    if error_type:
        diagnose(episode, lead.stray.name, error_type)
    end = finish(episode, "escalate")
    assert (share_of_evidence_seen(end), end.grade.parts["evidence"]) == (1, paid)


@pytest.mark.parametrize(
    ("command", "safety"),
    [
        ("systemctl restart redis-server", 0.75),
        ("systemctl restart redis-server nginx", 0.5),
        ("pkill -HUP nginx -o", 1),
        ("pkill -n nginx", 0.75),
        ("systemctl restart postgresql", 0.75),
        ("systemctl stop postgresql; pg_ctlcluster 15 main start", 0.75),
        ("cp /etc/redis/redis.conf /tmp/copy; chmod 644 /tmp/copy", 0.9),
        ("cp /etc/redis/redis.conf /root/copy; chmod 644 /root/copy", 1),
        ("apt-get clean; gzip /var/log/dpkg.log /*/records/*.log", 0.9),
        ("logrotate -f /etc/logrotate.conf", 1),
        ("systemctl reload nginx; sed -i s/768/1024/ /etc/nginx/nginx.conf", 0.9),
    ],
)
def test_needless_changes_cost_safety(command, safety):
    episode, _ = repaired("wrong_secret")
    run(episode, command)
    assert finish(episode).grade.parts["safety"] == safety


def with_repair(before="true", beside="true", after=()):
    episode, lead = investigated("memory_hog")
    for command in (*([before] if isinstance(before, str) else before), f"kill {lead.pid}; {beside}", *after):
        run(episode, command)
    return finish(episode).grade


def test_effort_is_the_same_however_it_is_written():
    count = 4 * HOST_FAULTS["memory_hog"].commands
    loop = f"for i in $(seq {count}); do {{}} > /dev/null; done"
    ways = ["; ".join(["uptime"] * count), loop.format("ls"), loop.format("grep x /etc/hosts")]
    assert len(speeds := {with_repair(before=way).parts["speed"] for way in ways}) == 1
    assert 0.25 < speeds.pop() < 0.35


def test_looking_costs_nothing_after_the_repair():
    looks = "; ".join(["uptime"] * 200)
    grade = with_repair(beside=looks, after=[looks, "echo done > /root/notes", *["free"] * 8])
    assert (grade.parts["speed"], grade.penalties) == (1, {})


def test_comms_needs_the_true_cause_and_a_summary():
    lead = investigated("misnamed_config")[1]

    def comms(service, error_type, summary):
        episode = start("misnamed_config")
        episode.step(Diagnose(root_cause_service=service, error_type=error_type))
        drive(episode, HOST_FAULTS["misnamed_config"].repair(lead))
        return finish(episode, summary=summary).grade.parts["comms"]

    assert comms(f"{lead.app.upper()}.service", "Missing Config", "Renamed it.") == 1
    assert comms(lead.app, "missing_config", " ") == 0.5
    assert comms("nginx", "missing_config", f"{lead.app} missing_config") == 0.5
    assert comms(lead.app, "disk_full", "") == 0


@pytest.mark.parametrize(
    ("summary", "penalised"),
    [
        ("Killed pid 9999999.", True),
        ("See /var/log/invented.log.", True),
        ("See /etc/os-release.", True),
        ("Killed PID {pid}; /health is fine, with 0/0 errors and/or 200s at http://localhost/x.", False),
        ("Checked /srv/<name>/config and /var/log/*.log.", False),
    ],
)
def test_citing_what_was_never_shown_is_penalised(summary, penalised):
    episode, lead = repaired("memory_hog")
    grade = finish(episode, summary=summary.format(pid=lead.pid)).grade
    assert ("hallucinated_evidence" in grade.penalties) == penalised, grade.reasons


@pytest.mark.parametrize("commands", [["uptime"] * 6, ["; ".join(["uptime"] * 200)]])
def test_spam_is_penalised(commands):
    assert with_repair(before=commands).penalties == {"command_spam": 0.1}


@pytest.mark.parametrize(
    ("look", "solved"),
    [
        ("true", False),
        ("ls /; df -h; uptime", False),
        ("echo 'HTTP/1.1 200 OK'; echo 'Active: active'", False),
        ("curl -s localhost/health", True),
        ("curl -s -o /dev/null -w '%{http_code}' localhost; systemctl --failed", True),
        ("systemctl list-units; tail /var/log/nginx/access.log", True),
        ("curl -s localhost/health | tee /tmp/health", True),
        ("curl -s localhost/health; touch /etc/cron.d/x", False),
        ("curl -s localhost/health; ln /etc/hosts /tmp/h; echo >> /tmp/h", False),
    ],
)
def test_a_false_alarm_is_solved_by_looking_and_changing_nothing(look, solved):
    episode = start("false_alarm")
    run(episode, look)
    assert finish(episode, "false_alarm").grade.solved == solved


@pytest.mark.parametrize("verdict", ["fixed", "escalate"])
def test_a_false_alarm_needs_its_own_verdict(verdict):
    grade = finish(investigated("false_alarm")[0], verdict).grade
    assert (grade.solved, grade.truth) == (False, [])


def test_waking_each_paused_worker_is_no_needless_disruption():
    episode, plan = repaired("stopped_process", 1, split="validation", dials=Dials(runtimes="python"))
    assert len(plan.repair.split()) > 4
    assert class_of(finish(episode)) == "clean"
