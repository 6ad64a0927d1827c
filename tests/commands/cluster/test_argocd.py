import re

import pytest
import yaml

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole
from oncall_env.common.times import rfc3339


@pytest.fixture
def edge(shop):
    """Its latest release shortened a timeout and added a rule."""
    cluster, name = shop.cluster, shop[ShopRole.EDGE]
    head = cluster.applications[name].head
    template, rules = head.template.with_env(UPSTREAM_TIMEOUT_MS="5"), {**head.config, "new": r"block \d+"}
    operations.release(cluster, name, "tune the edge", template, rules)
    return name


def commits(ops, name):
    history = ops(f"argocd app history {name}").output
    return re.findall(r"^(\d+) +\d{4}-\S+ \S+ \+0000 UTC +([0-9a-f]{7}) ", history, re.MULTILINE)


def row(ops, name):
    return re.search(rf"^argocd/{name} .*", ops("argocd app list").output, re.MULTILINE)[0].split()


def test_a_healthy_shop_is_in_sync(ops, shop):
    rows = ops("argocd app list").output.splitlines()[1:]
    assert len(rows) == len(shop.cluster.applications)
    assert all(line.split()[4:6] == ["Synced", "Healthy"] for line in rows)
    assert ops(f"argocd app diff {shop[ShopRole.WEB]}")[:2] == ("", 0)


def test_the_list_shows_what_was_synced_last(ops, shop, edge):
    latest = ops("argocd app list | tail -n +2 | sort -k9 | tail -1").output.split()
    assert (latest[0], latest[-1]) == (f"argocd/{edge}", rfc3339(shop.cluster.now))


def test_a_diff_with_the_commit_before_names_what_changed(ops, edge):
    result = ops(f"argocd app diff argocd/{edge} --revision {commits(ops, edge)[-2][1]}")
    changed = [" ".join(line.split()) for line in result.output.splitlines() if line.startswith("<")]
    assert changed == [r"< new: 'block \d+'", '< - {name: UPSTREAM_TIMEOUT_MS, value: "5"}']
    assert (result.exit_code, result.sources) == (1, [result.output])


def test_a_change_inside_a_long_entry_shows_its_key(ops, shop):
    zones = shop.cluster.config_maps[RESOLVER]
    corefile = zones.data["Corefile"].replace("cluster.local", "cluster.lcoal")
    operations.put(shop.cluster, zones._replace(data={**zones.data, "Corefile": corefile}))
    assert re.search(r"^< +Corefile: .*lcoal", ops(f"argocd app diff {RESOLVER}").output, re.MULTILINE)


def test_a_rollback_restores_the_workload_and_its_config_but_not_git(ops, shop, edge):
    before = commits(ops, edge)
    assert ops(f"argocd app rollback {edge}").exit_code == 0
    assert commits(ops, edge) == [*before, (str(int(before[-1][0]) + 1), before[-2][1])]
    assert "new" not in shop.cluster.config(f"{edge}-rules")
    assert row(ops, edge)[4] == "OutOfSync"
    ops(f"argocd app sync {edge}")
    assert shop.cluster.workloads[edge].template.env["UPSTREAM_TIMEOUT_MS"] == "5"


def test_a_rollback_can_name_its_entry(ops, shop, edge):
    first = shop.cluster.applications[edge].history[0]
    ops(f"argocd app rollback {edge} {first.id}")
    assert shop.cluster.workloads[edge].template == first.template


def test_a_restart_is_no_drift_and_scaling_is(ops, shop):
    name = shop[ShopRole.EDGE]
    operations.restart(shop.cluster, name)
    assert row(ops, name)[4:6] == ["Synced", "Progressing"]
    operations.scale(shop.cluster, name, 7)
    assert "<   replicas: 7" in ops(f"argocd app diff {name}").output


def test_a_sync_brings_back_what_was_deleted_unless_it_is_a_dry_run(ops, shop):
    name = shop[ShopRole.AUTH]
    operations.delete(shop.cluster, shop.cluster.workloads[name])
    ops(f"argocd app sync {name} --dry-run")
    assert row(ops, name)[4:6] == ["OutOfSync", "Missing"]
    assert f"deployment.apps/{name} created" in ops(f"argocd app sync {name}").output
    assert "Health Status:      Healthy" in ops(f"argocd app wait {name}").output


def test_a_rollout_that_never_finishes_is_degraded_in_the_end(ops, shop):
    name = shop[ShopRole.EDGE]
    operations.release(shop.cluster, name, "x", shop.cluster.workloads[name].template._replace(image="no:1"))
    assert "timed out waiting" in ops(f"argocd app wait {name} --timeout 20").output
    assert row(ops, name)[5] == "Progressing"
    ops("sleep 600")
    assert row(ops, name)[5] == "Degraded"


def test_manifests_are_yaml_that_holds_what_git_does(ops, shop, edge):
    for name in (edge, RESOLVER):
        config, workload = yaml.safe_load_all(ops(f"argocd app manifests {name}").output)
        head, container = (
            shop.cluster.applications[name].head,
            workload["spec"]["template"]["spec"]["containers"][0],
        )
        assert config["data"] == head.config
        assert {entry["name"]: entry["value"] for entry in container.get("env", [])} == head.template.env


@pytest.mark.parametrize(
    ("line", "exit_code", "message"),
    [
        ("app get nothing", 20, "not found"),
        ("app rollback coredns 9999", 20, "does not have deployment id '9999'"),
        ("app rollback coredns latest", 20, "invalid syntax"),
        ("app sync coredns --revision fffffff", 20, "Unable to resolve"),
        ("app sync coredns --local .", 1, "unsupported option '--local'"),
        ("app get coredns -o json", 1, "unsupported value 'json'"),
        ("app delete coredns", 1, "unsupported command 'app delete'"),
        ("app rollback", 1, "Usage:"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(ops, shop, line, exit_code, message):
    result = ops(f"argocd {line}")
    assert result.exit_code == exit_code and message in result.output
    assert not shop.cluster.changes


def test_without_dns_it_cannot_reach_its_server(ops, shop):
    operations.scale(shop.cluster, RESOLVER, 0)
    result = ops(f"argocd app sync {RESOLVER}")
    assert result.exit_code == 20 and "no such host" in result.output
    assert ops("argocd version --client").exit_code == 0
