import pytest

from oncall_env.cluster.objects import PodPhase, WorkloadKind
from oncall_env.common.units import GB


def test_scaling_makes_pods_and_endpoints(ops, manifest, web):
    assert (
        ops(f"kubectl scale deploy {web} --replicas=5; sleep 30").output == f"deployment.apps/{web} scaled\n"
    )
    assert len(manifest(f"endpoints {web}")["subsets"][0]["addresses"]) == 5


def test_scaling_to_nothing_fails_the_users(ops, station, web):
    ops(f"kubectl scale deploy/{web} --replicas=0")
    assert station.cluster.flow.users_failing > 0.5


def test_an_unknown_image_is_accepted_and_never_pulled(ops, station, web):
    assert (
        ops(f"kubectl set image deploy/{web} '*=nope:1'").output == f"deployment.apps/{web} image updated\n"
    )
    assert {pod.phase for pod in station.cluster.pods[web]} == {PodPhase.READY, PodPhase.NO_IMAGE}


def test_variables_are_set_removed_and_listed(ops, web):
    ops(f"kubectl set env deploy/{web} A=x=y MAX_RPS- -e B=")
    lines = ops(f"kubectl set env deploy/{web} --list").output.splitlines()
    assert (lines[0], lines[-2:]) == (f"# Deployment {web}, container {web}", ["A=x=y", "B="])
    assert not any(line.startswith("MAX_RPS") for line in lines)


def test_setting_what_is_so_says_and_does_nothing(ops, station, web):
    before = station.cluster.workloads[web]
    assert ops(f"kubectl set env deploy/{web} MAX_RPS=0")[:2] == ("", 0)
    assert station.cluster.workloads[web] is before


def test_all_means_the_type_in_the_namespace(ops, station):
    ops("kubectl set env deploy --all A=1")
    for workload in station.cluster.workloads.values():
        chosen = (workload.kind, workload.namespace) == (
            WorkloadKind.DEPLOYMENT,
            station.cluster.plan.namespace,
        )
        assert ("A" in workload.template.env) == chosen


def test_only_the_named_resources_change(ops, station, web):
    before = station.cluster.workloads[web].template.resources
    ops(f"kubectl set resources deploy/{web} --limits=cpu=1.5,memory=2Gi")
    after = station.cluster.workloads[web].template.resources
    assert after == before._replace(cpu_limit=1500, memory_limit=2 * GB)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scale {}", 'required flag(s) "replicas" not set'),
        ("scale {} --replicas=-1", "greater than or equal to 0"),
        ("scale {} --replicas=500", "must be between 0 and 50"),
        ("scale {} --replicas=1 --current-replicas=9", "Expected replicas to be 9"),
        ("scale ds/chrony -n kube-system --replicas=1", "could not find the requested resource"),
        ("set image {} sidecar=x", 'unable to find container named "sidecar"'),
        ("set env deploy A=1", "no name was specified"),
        ("set env {} MAX_RPS=9 --overwrite=false", "already has a value (0)"),
        ("set env {} A=1 --list", "--list cannot be combined"),
        ("set resources {} --limits=memory=1Mi", "less than or equal to memory limit"),
        ("set resources {} --limits=memory=2GB", "quantities must match"),
        ("set resources {} --limits=gpu=1", 'unsupported resource "gpu"'),
    ],
)
def test_a_wrong_change_is_refused(refused, web, words, message):
    assert message in refused(f"kubectl {words.format(f'deploy/{web}')}")
