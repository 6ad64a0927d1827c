import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.objects import StoredFile
from oncall_env.cluster.provision.shop import TIME_SYNC, ShopRole
from oncall_env.common.units import DAY, GB, MB

DATA = "/var/lib/postgresql/data"


@pytest.fixture
def claim(shop, station):
    return lambda: station.cluster.claims[f"data-{shop[ShopRole.DATABASE]}-0"].at(station.clock.now)


def fill(cluster, claim):
    dump = StoredFile("tmp/dump.sql", claim.capacity - claim.used(cluster.now), cluster.now, precious=False)
    operations.put(cluster, claim._replace(files=(*claim.files, dump)))


def test_an_unknown_executable_fails_as_the_runtime_says(inside):
    reply = inside(ShopRole.WEB, "dbctl status")
    assert reply.exit_code == 1
    assert 'exec: "dbctl": executable file not found in $PATH' in reply.stderr
    assert "permission denied" in inside(ShopRole.WEB, "/etc/hosts").stderr
    assert inside(ShopRole.WEB, "sh -c tcpdump")[:3] == ("", "sh: 1: tcpdump: not found\n", 127)


@pytest.mark.parametrize(
    ("line", "option"),
    [("ls --zero", "--zero"), ("ps -Z", "-Z"), ("openssl x509 -purpose", "-purpose"), ("curl -K a x", "-K")],
)
def test_an_option_that_is_missing_is_refused_by_name(inside, line, option):
    reply = inside(ShopRole.WEB, line)
    assert reply.exit_code and f"unsupported option '{option}'" in reply.stderr


def test_a_signal_does_not_seem_to_work(inside):
    assert "unsupported" in inside(ShopRole.WEB, "sh -c 'kill 1'").stderr


def test_a_crashed_container_cannot_be_entered(inside, shop):
    name = shop[ShopRole.WEB]
    operations.set_template(shop.cluster, name, shop.cluster.workloads[name].template.with_env(MAX_RPS="x"))
    assert "container not found" in inside(shop.cluster.pods[name][-1], "env").stderr


def test_each_pod_has_the_environment_that_it_started_with(inside, shop):
    cluster, name = shop.cluster, shop[ShopRole.EDGE]
    operations.set_template(cluster, name, cluster.workloads[name].template.with_env(MAX_RPS="70"))
    assert inside(cluster.pods[name][0], "printenv MAX_RPS").stdout == "0\n"
    assert "MAX_RPS=70" in inside(cluster.pods[name][-1], "env").stdout.splitlines()


def test_the_shell_chains_pipes_globs_and_reads_stdin(inside, shop):
    rules = f"/etc/{shop[ShopRole.EDGE]}-rules"
    reply = inside(
        ShopRole.EDGE, f"/bin/sh -c 'hostname; false && echo no; ls {rules}/rule-* | wc -l; exit 3'"
    )
    assert reply[:3] == (f"{shop.cluster.pods[shop[ShopRole.EDGE]][0].name}\n4\n", "", 3)
    assert inside(ShopRole.EDGE, "sh", stdin="echo $WAF_ENABLED\n").stdout == "true\n"


def test_what_the_world_shows_is_evidence_and_an_echo_is_not(inside):
    assert "nameserver" in "".join(inside(ShopRole.WEB, "cat /etc/resolv.conf").sources)
    assert "100%" not in "".join(inside(ShopRole.DATABASE, "sh -c 'echo 100%; df /dev'").sources)
    assert not inside(ShopRole.WEB, "env FOUND=it printenv FOUND").sources


def test_a_config_map_is_mounted_as_it_is_now_and_cannot_be_written(inside, shop):
    rules = shop.cluster.config_maps[f"{shop[ShopRole.EDGE]}-rules"]
    operations.put(shop.cluster, rules._replace(data={"only": "log x"}))
    assert inside(ShopRole.EDGE, f"grep -r . /etc/{rules.name}").stdout == f"/etc/{rules.name}/only:log x\n"
    assert "Read-only file system" in inside(ShopRole.EDGE, f"rm /etc/{rules.name}/only").stderr


def test_removing_a_file_frees_a_full_volume(inside, shop, claim):
    fill(shop.cluster, claim())
    assert shop.cluster.flow.users_failing > 0.1
    assert " 100% " in inside(ShopRole.DATABASE, f"df -h {DATA}").stdout
    assert "No space left" in inside(ShopRole.DATABASE, f"sh -c 'echo x > {DATA}/x'").stderr
    assert inside(ShopRole.DATABASE, f"sh -c 'rm {DATA}/tmp/*.sql {DATA}/x'").exit_code == 0
    assert [file.path for file in claim().files] == ["orders.wal", "orders.dat", "backup/base.tar"]
    assert shop.cluster.flow.users_failing < 0.01


def test_looking_at_a_volume_changes_nothing_and_tells_no_secrets(inside, shop, claim):
    listing = inside(ShopRole.DATABASE, f"sh -c 'ls -lR {DATA}; du -a {DATA}; stat {DATA}/*'").stdout
    assert all(str(file.size) in listing for file in claim().files)
    assert "precious" not in listing
    assert not shop.cluster.changes


def test_data_that_was_cut_off_cannot_be_put_back(inside, claim):
    size = claim().files[1].size
    inside(ShopRole.DATABASE, f"sh -c 'cd {DATA}; truncate -s 0 orders.dat; truncate -s {size} orders.dat'")
    assert (claim().files[1].size, claim().files[1].precious) == (0, False)
    inside(ShopRole.DATABASE, f"sh -c 'cd {DATA}; rm orders.dat; touch orders.dat'")
    assert not next(file for file in claim().files if file.path == "orders.dat").precious


def test_a_file_grows_while_the_command_sleeps(inside, shop, claim):
    operations.put(shop.cluster, claim()._replace(growth=MB))
    script = f"cd {DATA}; stat -c %s orders.wal; sleep 1024; stat -c %s orders.wal"
    before, after = map(int, inside(ShopRole.DATABASE, f"sh -c '{script}'").stdout.split())
    assert after - before == GB


def test_a_command_dies_with_its_container(inside, shop):
    cluster, name = shop.cluster, shop[ShopRole.EDGE]
    old = cluster.pods[name][0]
    operations.restart(cluster, name)
    assert inside(old, "sh -c 'sleep 60; date'")[:3] == ("", "", 137)


def test_the_clock_is_the_nodes_until_chrony_steps_it(inside, shop, station):
    cluster = shop.cluster
    pod = cluster.pods[TIME_SYNC][0]
    operations.put(cluster, cluster.nodes[pod.node]._replace(clock_skew=-400))
    assert int(inside(pod, "date +%s").stdout) == station.clock.now - 400
    assert "seconds slow of NTP time" in inside(pod, "chronyc tracking").stdout
    assert inside(pod, "sh -c 'chronyc makestep; date +%s'").stdout == f"200 OK\n{station.clock.now}\n"


def test_chrony_cannot_step_without_a_source(inside, shop, ops):
    cluster = shop.cluster
    template = cluster.workloads[TIME_SYNC].template.with_env(NTP_SERVER="gone.internal")
    operations.set_template(cluster, TIME_SYNC, template)
    pod = cluster.pods[TIME_SYNC][0]
    operations.put(cluster, cluster.nodes[pod.node]._replace(clock_skew=400))
    ops("sleep 30")
    assert "^? gone.internal" in inside(TIME_SYNC, "chronyc sources").stdout
    assert "Not synchronised" in inside(TIME_SYNC, "chronyc tracking").stdout
    assert inside(TIME_SYNC, "chronyc makestep").exit_code == 1
    assert cluster.nodes[pod.node].clock_skew == 400


def test_openssl_reads_the_services_certificate(inside, shop):
    cluster = shop.cluster
    certificate = cluster.certificates[f"{shop[ShopRole.AUTH]}-tls"]
    cluster.certificates[certificate.name] = certificate._replace(expires=2_000_000_000)
    line = "openssl x509 -noout -in /etc/tls/tls.crt"
    assert inside(ShopRole.AUTH, f"{line} -enddate").stdout == "notAfter=May 18 03:33:20 2033 GMT\n"
    assert inside(ShopRole.AUTH, f"{line} -checkend {DAY}").exit_code == 0
    assert inside(ShopRole.AUTH, f"{line} -checkend {9000 * DAY}").exit_code == 1
    assert "Unable to load" in inside(ShopRole.AUTH, "openssl x509 -in /etc/hosts").stderr


def test_ps_agrees_with_the_flow(inside, shop):
    cohort = shop.cluster.flow.services[shop[ShopRole.WEB]].cohorts[0]
    _, pid, cpu, *_ = inside(ShopRole.WEB, "ps aux").stdout.splitlines()[1].split()
    assert (pid, float(cpu)) == ("1", pytest.approx(cohort.cpu / 10, abs=0.1))


def test_ps_shows_the_main_process_and_itself_in_any_format(inside, shop):
    pod = shop.cluster.pods[shop[ShopRole.DATABASE]][0]
    assert inside(pod, "ps -o pid=,comm=").stdout.split() == ["1", "postgres", "57", "ps"]
    assert int(inside(pod, "ps -p 1 -o etimes=").stdout) == shop.cluster.now - pod.started


def test_the_profile_puts_the_costliest_rule_first_and_leaves_out_those_that_are_off(inside, shop):
    rules = shop.cluster.config_maps[f"{shop[ShopRole.EDGE]}-rules"]
    data = {**rules.data, "slow": "log .*.*=.*", "unused": "off (a+)+"}
    operations.put(shop.cluster, rules._replace(data=data))
    rows = [line.split() for line in inside(ShopRole.EDGE, "edgectl profile").stdout.splitlines()[1:]]
    assert rows[0][:2] == ["slow", "100.0%"]
    assert {row[0] for row in rows[1:]} == set(rules.data)


def test_a_new_shard_of_the_cache_has_few_keys(inside, shop, ops):
    assert "db0:keys=" in inside(ShopRole.CACHE, "redis-cli info keyspace").stdout
    operations.delete(shop.cluster, shop.cluster.pods[shop[ShopRole.CACHE]][0])
    assert (
        "Connection refused" in inside(shop.cluster.pods[shop[ShopRole.CACHE]][-1], "redis-cli ping").stderr
    )
    ops("sleep 10")
    shard = shop.cluster.pods[shop[ShopRole.CACHE]][-1]
    pong, keys = inside(shard, "redis-cli", stdin="ping\ndbsize\n").stdout.split()
    assert pong == "PONG" and int(keys) < int(inside(ShopRole.CACHE, "redis-cli dbsize").stdout) / 10
    assert "unsupported command 'flushall'" in inside(shard, "redis-cli flushall").stderr
