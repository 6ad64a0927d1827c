from oncall_env.cluster.provision.shop import ShopRole


def test_status_waits_in_simulated_time_for_a_restart(ops, station, web):
    old, start = {pod.name for pod in station.cluster.pods[web]}, station.clock.now
    result = ops(f"kubectl rollout restart deploy/{web} && kubectl rollout status deploy/{web}")
    pending = f"{len(old)} old replicas are pending termination..."
    assert result.output.splitlines()[1:] == [
        f'Waiting for deployment "{web}" rollout to finish: {pending}',
        f'deployment "{web}" successfully rolled out',
    ]
    assert station.clock.now - start == station.cluster.programs[web].startup_seconds
    assert not old & {pod.name for pod in station.cluster.pods[web]}


def test_status_of_a_stuck_rollout_ends_at_the_first_deadline(ops, station, web, crashing):
    status, start = f"kubectl rollout status deploy/{web}", station.clock.now
    assert ops(f"{status} --watch=false").exit_code == 0
    assert ops(f"{status} --timeout=30s").output.endswith("error: timed out waiting for the condition\n")
    cut_short = ops(f"timeout 20 {status}")
    assert (cut_short.exit_code, "error" in cut_short.output, station.clock.now - start) == (124, False, 50)
    assert ops(status).output.endswith("exceeded its progress deadline\n")
    assert station.clock.now == crashing.created + 600


def test_status_follows_a_stateful_set_to_its_end(ops, shop, station):
    name = shop[ShopRole.CACHE]
    assert ops(f"kubectl rollout restart sts/{name} && kubectl rollout status sts/{name}").exit_code == 0
    latest = station.cluster.workloads[name].revisions[-1]
    assert all(pod.ready and pod.revision == latest for pod in station.cluster.pods[name])


def test_undo_brings_the_last_template_back_under_a_new_number(ops, station, web, crashing):
    *_, good, bad = station.cluster.workloads[web].revisions
    assert ops(f"kubectl rollout undo deploy {web}").output == f"deployment.apps/{web} rolled back\n"
    assert {pod.template == good.template for pod in station.cluster.pods[web]} == {True}
    *_, before, last = ops(f"kubectl rollout history deploy {web}").output.strip().splitlines()
    assert before.split() == [str(bad.number), "<none>"]
    assert last.split(maxsplit=1) == [str(bad.number + 1), good.cause]


def test_a_revision_can_be_read_and_chosen(ops, refused, station, web):
    oldest = station.cluster.workloads[web].revisions[0]
    history, undo = f"kubectl rollout history deploy/{web}", f"kubectl rollout undo deploy/{web}"
    assert f"Image:\t{oldest.template.image}\n" in ops(f"{history} --revision={oldest.number}").output
    assert f"Image:\t{oldest.template.image}\n" in ops(f"{undo} --dry-run=client").output
    assert "unable to find specified revision 999" in refused(f"{undo} --to-revision=999")
    ops(f"{undo} --to-revision={oldest.number}")
    assert station.cluster.workloads[web].template == oldest.template


def test_a_paused_deployment_holds_changes_until_it_is_resumed(ops, refused, station, web):
    ops(f"kubectl rollout pause deploy/{web}; kubectl set env deploy/{web} A=1; sleep 60")
    assert not any("A" in pod.template.env for pod in station.cluster.pods[web])
    assert "paused" in refused(f"kubectl rollout undo deploy/{web}")
    assert "paused" in refused(f"kubectl rollout restart deploy/{web}")
    ops(f"kubectl rollout resume deploy/{web}; sleep 60")
    assert all("A" in pod.template.env for pod in station.cluster.pods[web])


def test_a_type_alone_restarts_all_of_it_once_a_second(ops, refused):
    restart = "kubectl rollout restart ds -n kube-system"
    assert ops(restart).output == "daemonset.apps/chrony restarted\ndaemonset.apps/cni-agent restarted\n"
    assert "within the past second" in refused(restart)


def test_a_pod_has_no_rollout(refused, db):
    assert "has no rollouts" in refused(f"kubectl rollout restart pod/{db}-0")
