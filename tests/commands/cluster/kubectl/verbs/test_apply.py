import json

import pytest

from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.common.units import GB


def patch(what, change, kind="strategic"):
    return f"kubectl patch {what} --type={kind} -p '{json.dumps(change)}'"


def in_container(name, **fields):
    return {"spec": {"template": {"spec": {"containers": [{"name": name, **fields}]}}}}


def test_what_get_prints_applies_as_unchanged(ops, station):
    acts = len(station.cluster.changes)
    result = ops("kubectl get all,cm,pvc,netpol,secrets,nodes -A -o json | kubectl apply -f -")
    assert {line.split()[-1] for line in result.output.splitlines()} == {"unchanged"}
    assert len(station.cluster.changes) == acts


def test_an_edited_manifest_is_applied(ops, station, web):
    edit = "sed 's/^  replicas: .*/  replicas: 6/'"
    result = ops(f"kubectl get deploy {web} -o yaml | {edit} | kubectl apply -f -")
    assert (result.output, len(station.cluster.pods[web])) == (f"deployment.apps/{web} configured\n", 6)


@pytest.mark.parametrize("kind", ["deploy", "svc"])
def test_a_deleted_object_comes_back_from_its_manifest(ops, station, web, kind):
    ops(f"kubectl get {kind} {web} -o yaml > saved.yaml; kubectl delete -f saved.yaml")
    assert station.cluster.flow.users_failing > 0.5
    assert ops("kubectl apply -f saved.yaml; sleep 60").output.endswith(f"/{web} created\n")
    assert station.cluster.flow.users_failing < 0.01


def test_a_strategic_patch_keeps_the_other_variables(ops, station, web):
    before = station.cluster.workloads[web].template
    line = patch(f"deploy {web}", in_container(web, env=[{"name": "MAX_RPS", "value": "9"}]))
    assert ops(line).output == f"deployment.apps/{web} patched\n"
    assert station.cluster.workloads[web].template == before.with_env(MAX_RPS="9")
    assert ops(line).output == f"deployment.apps/{web} patched (no change)\n"


def test_a_json_patch_can_remove_the_limits(ops, station, web):
    path = "/spec/template/spec/containers/0/resources/limits"
    ops(patch(f"deploy {web}", [{"op": "remove", "path": path}], "json"))
    resources = station.cluster.workloads[web].template.resources
    assert (resources.cpu_limit, resources.memory_limit) == (0, 0)


def test_a_volume_grows_and_never_shrinks(ops, refused, station, db):
    def resize(size):
        return patch(f"pvc data-{db}-0", {"spec": {"resources": {"requests": {"storage": size}}}})

    ops(resize("900Gi"))
    assert station.cluster.claims[f"data-{db}-0"].capacity == 900 * GB
    assert "can not be less than" in refused(resize("800Gi"))


def test_a_cron_job_is_suspended(ops, station):
    job = next(iter(station.cluster.cron_jobs.values()))
    ops(patch(f"cj {job.name} -n {job.namespace}", {"spec": {"suspend": True}}) + "; sleep 900")
    assert station.cluster.cron_jobs[job.name] == job._replace(suspended=True)


def test_a_network_policy_takes_effect(ops, shop, station, web):
    spec = {"podSelector": {"matchLabels": {"app": web}}, "policyTypes": ["Ingress"]}
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}}
    ops(f"echo '{json.dumps(policy | {'spec': spec})}' | kubectl create -f -")
    assert station.cluster.blocks(shop[ShopRole.EDGE], web)


def test_a_config_map_is_made_and_then_replaced_through_a_pipe(ops, refused, station):
    ops("echo two > b; kubectl create cm extra --from-literal=a=1 --from-file=b")
    assert station.cluster.config("extra") == {"a": "1", "b": "two\n"}
    assert "AlreadyExists" in refused("kubectl create cm extra")
    ops("kubectl create cm extra --from-literal=c=3 --dry-run=client -o yaml | kubectl replace -f -")
    assert station.cluster.config("extra") == {"c": "3"}


def test_an_annotation_is_overwritten_only_when_asked(ops, refused, station, web):
    line = f"kubectl annotate deploy {web} kubernetes.io/change-cause=mine"
    assert "--overwrite is false" in refused(line)
    ops(f"{line} --overwrite")
    assert station.cluster.workloads[web].revisions[-1].cause == "mine"


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"spec": {"replica": 3}}, "spec.replica"),
        ({"spec": {"replicas": "3"}}, "spec.replicas"),
        ({"spec": {"replicas": 9, "minReadySeconds": 5}}, "spec.minReadySeconds"),
        ({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}}}, "spec.strategy.rollingUpdate.maxSurge"),
        ({"metadata": {"labels": {"team": "a"}}}, "metadata.labels.team"),
        (in_container("sidecar", image="x"), "spec.template.spec.containers"),
    ],
)
def test_a_field_that_would_be_lost_is_refused_by_name(refused, web, change, path):
    assert f'The Deployment "{web}" is invalid: {path}: ' in refused(patch(f"deploy {web}", change))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kubectl apply -f nope.yaml", 'the path "nope.yaml" does not exist'),
        ("echo 'a: [' | kubectl apply -f -", "error parsing STDIN"),
        ("echo 'kind: Pod' | kubectl apply -f -", "apiVersion: Required value"),
        ("echo '{apiVersion: v1, kind: Pod, metadata: {name: x}}' | kubectl apply -f -", "creating pods"),
        ("kubectl create cm x --from-literal=a=1 --from-literal=a=2", 'cannot add key "a"'),
        ("kubectl edit deploy x", "no terminal"),
    ],
)
def test_a_wrong_manifest_is_refused(refused, line, message):
    assert message in refused(line)
