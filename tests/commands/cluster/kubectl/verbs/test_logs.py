import re

import pytest

from oncall_env.cluster import kubelet, logs
from oncall_env.common.times import rfc3339


def written(station, pod, seconds=10**6):
    lines = logs.lines(station.cluster, pod.workload, station.cluster.now - seconds)
    return [line.text for line in lines if line.pod == pod.name]


def test_the_lines_are_the_worlds(ops, station, web):
    pod = station.cluster.pods[web][0]
    everything, recent = written(station, pod), written(station, pod, 120)
    assert 0 < len(recent) < len(everything)
    for options, expected in {
        "": everything,
        "--tail=3": everything[-3:],
        "--tail=0": [],
        "--since=2m": recent,
        f"--since-time={rfc3339(station.cluster.now - 120)}": recent,
    }.items():
        result = ops(f"kubectl logs {pod.name} {options}")
        assert result.output.splitlines() == expected
        assert "".join(result.sources) == result.output


def test_previous_shows_one_life_with_its_last_words(ops, crashing):
    first, last = ops(f"kubectl logs {crashing.name} --previous").output.splitlines()
    assert "starting" in first
    assert "UPSTREAM_RETRIES must be a whole number" in last


def test_a_life_that_ended_long_ago_is_not_shown_as_empty(ops, refused, station, web):
    cluster, pod = station.cluster, station.cluster.pods[web][0]
    cluster.store_pod(kubelet.run_out_of_memory(cluster, pod))
    cluster.settle()
    assert "(limit " in ops(f"sleep 60; kubectl logs -p {pod.name} --tail=20").output
    assert "(limit " not in ops(f"kubectl logs {pod.name}").output
    assert "rotated away" in refused(f"sleep 1200; kubectl logs -p {pod.name}")


def test_a_deployment_stands_for_one_pod_and_says_which(ops, station, web):
    output = ops(f"kubectl logs deploy/{web} --tail=5 --prefix").output
    (chosen,) = set(re.findall(r"^\[pod/(\S+)/", output, re.MULTILINE))
    assert f"Found {len(station.cluster.pods[web])} pods, using pod/{chosen}\n" in output


def test_a_selector_gives_ten_lines_of_each_pod(ops, station, web):
    assert ops(f"kubectl logs -l app={web}").output.count("\n") == 10 * len(station.cluster.pods[web])


def test_a_cron_jobs_runs_have_logs(ops, station):
    job = min(station.cluster.cron_jobs.values(), key=lambda job: job.minutes)
    output = ops(f"sleep {job.minutes * 60}; kubectl logs -n {job.namespace} cronjob/{job.name}").output
    assert [note.message for note in station.cluster.notes if note.workload == job.name][-1] in output


def test_following_says_that_it_ends(ops, db):
    assert "--follow ends at once" in ops(f"kubectl logs -f {db}-0 --tail=1").output


def test_a_container_without_an_image_has_no_log(ops, refused, station, web):
    ops(f"kubectl set image deploy/{web} {web}=nope")
    assert "failing to pull image" in refused(f"kubectl logs {station.cluster.pods[web][-1].name}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--previous", "previous terminated container"),
        ("-c sidecar", "container sidecar is not valid"),
        ("--since=5", "missing unit in duration"),
        ("--since-time=today", 'parsing time "today"'),
        ("--tail=-2", "--tail must be"),
        ("-l a=b", "only a selector (-l) or a POD name"),
    ],
)
def test_a_wrong_question_is_refused(refused, db, options, message):
    assert message in refused(f"kubectl logs {db}-0 {options}")
