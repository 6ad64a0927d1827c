from itertools import pairwise

from oncall_env.cluster import kubelet, operations
from oncall_env.cluster.objects import PodPhase
from oncall_env.cluster.programs import Build, Level
from oncall_env.common.units import MB


def release(cluster, name, **defects):
    cluster.builds["next"] = Build(name, **defects)
    operations.set_template(cluster, name, cluster.workloads[name].template._replace(image="next"))


def test_a_pod_serves_only_after_its_startup(cluster, web):
    operations.scale(cluster, web, cluster.workloads[web].replicas + 1)
    cluster.advance(cluster.programs[web].startup_seconds - 1)
    assert cluster.pods[web][-1] not in cluster.serving_pods(web)
    cluster.advance(1)
    assert cluster.pods[web][-1] in cluster.serving_pods(web)


def test_a_crash_loop_backs_off_to_five_minutes(cluster, web):
    release(cluster, web, fatal_error="no licence")
    cluster.advance(1000)
    pod = cluster.pods[web][-1]
    deaths = [note.time for note in cluster.notes if (note.pod, note.message) == (pod.name, "no licence")]
    assert [later - earlier for earlier, later in pairwise(deaths)] == [10, 20, 40, 80, 160, 300, 300]
    assert (pod.phase, pod.restarts) == (PodPhase.BACKING_OFF, 7)


def test_a_bad_setting_is_the_programs_fatal_error(cluster, web, roll_out):
    roll_out(web, TLS_VERIFY="maybe")
    said = {note.message for note in cluster.notes if note.level is Level.FATAL}
    assert said == {"invalid configuration: TLS_VERIFY must be true or false"}


def test_a_limit_below_the_programs_needs_kills_it(cluster, web, roll_out):
    limit = int(cluster.programs[web].memory * 0.9)
    roll_out(web, seconds=120, memory_request=limit, memory_limit=limit)
    assert {pod.last_exit[:2] for pod in cluster.pods[web]} == {("OOMKilled", 137)}
    for frame in cluster.frames[2:]:
        pods = [pod for pod in frame.state.pods[web] if pod.template.resources.memory_limit == limit]
        assert all(kubelet.memory_at(pod, frame.state.now) <= limit for pod in pods)


def test_a_higher_limit_only_postpones_a_leak(cluster, web, roll_out):
    release(cluster, web, leak=MB)
    lives = []
    for room in (100, 1000):
        roll_out(
            web, seconds=room + 70, memory_limit=cluster.programs[web].memory + room * MB, memory_request=0
        )
        ending = cluster.pods[web][-1].last_exit
        lives.append((ending.reason, ending.finished - ending.started))
    assert lives == [("OOMKilled", 160), ("OOMKilled", 1060)]


def test_another_programs_image_does_not_start(cluster, web):
    other = cluster.workloads[cluster.plan.entry].template.image
    operations.set_template(cluster, web, cluster.workloads[web].template._replace(image=other))
    assert cluster.pods[web][-1].phase is PodPhase.BACKING_OFF
