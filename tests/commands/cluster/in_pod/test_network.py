import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.objects import SYSTEM_NAMESPACE, NetworkPolicy
from oncall_env.cluster.provision.shop import ISSUER, RESOLVER, ShopRole


@pytest.fixture
def auth(shop):
    return shop.cluster.services[shop[ShopRole.AUTH]]


def test_a_short_name_resolves_only_in_its_own_namespace(inside, auth):
    full = f"{auth.name}.{auth.namespace}.svc.cluster.local"
    assert inside(ShopRole.WEB, f"getent hosts {auth.name}").stdout.split() == [auth.address, full]
    assert inside(ISSUER, f"getent hosts {auth.name}").exit_code == 2
    assert f"Address: {auth.address}" in inside(ISSUER, f"nslookup {auth.name}.{auth.namespace}").stdout
    assert "Address: 10.96.0.1\n" in inside(ShopRole.WEB, "nslookup kubernetes.default").stdout


def test_without_a_resolver_only_addresses_work(inside, shop, auth):
    operations.scale(shop.cluster, RESOLVER, 0)
    assert "no servers could be reached" in inside(ShopRole.WEB, f"nslookup {auth.name}").stdout
    assert inside(ShopRole.WEB, f"curl {auth.name}:{auth.port}/healthz").exit_code == 6
    assert inside(ShopRole.WEB, f"curl -f {auth.address}:{auth.port}/healthz").exit_code == 0


def test_a_resolver_that_is_cut_off_answers_now_and_then(inside, shop, auth):
    operations.put(shop.cluster, NetworkPolicy("deny", SYSTEM_NAMESPACE, RESOLVER, "Egress", (), 0))
    answers = [inside(ShopRole.WEB, f"nslookup {auth.name}") for _ in range(40)]
    assert 20 < sum("SERVFAIL" in answer.stdout for answer in answers) < 40


def test_the_name_servers_know_what_the_resolver_denies(inside, shop):
    cluster, plan = shop.cluster, shop.cluster.plan
    zones = cluster.config_maps[RESOLVER]
    operations.put(cluster, zones._replace(data={**zones.data, plan.data_zone: "ns9.elsewhere"}))
    name = f"{shop[ShopRole.DATABASE]}.{plan.data_zone}"
    assert "NXDOMAIN" in inside(ShopRole.AUTH, f"nslookup {name}").stdout
    assert inside(ShopRole.AUTH, f"nslookup {name} {plan.name_servers[0]}").exit_code == 0


def test_a_policy_makes_the_connection_hang(inside, shop, station):
    line, start = f"nc -zv -w 3 {shop[ShopRole.DATABASE]} 5432", station.clock.now
    assert "succeeded" in inside(ShopRole.AUTH, line).stderr
    assert "timed out" in inside(ShopRole.WEB, line).stderr
    assert station.clock.now == start + 3
    assert "after 2000 ms" in inside(ShopRole.WEB, f"curl {shop[ShopRole.DATABASE]}:5432", seconds=2).stderr


def test_a_service_without_pods_refuses(inside, shop, auth):
    operations.scale(shop.cluster, auth.name, 0)
    assert inside(ShopRole.WEB, f"curl {auth.name}:{auth.port}").exit_code == 7
    assert "Connection refused" in inside(ShopRole.WEB, f"wget -qO- {auth.name}:{auth.port}").stderr


def test_a_probe_passes_while_real_requests_fail(inside, shop):
    operations.scale(shop.cluster, shop[ShopRole.INDEX], 0)
    at = f"localhost:{shop.cluster.programs[shop[ShopRole.STORAGE]].port}"
    line = f"curl -s -o /dev/null -w %{{http_code}} {at}"
    statuses = [inside(ShopRole.STORAGE, line + path).stdout for path in ("/healthz", "/api/objects/1", "/x")]
    assert statuses == ["200", "502", "404"]


def test_https_checks_the_certificate(inside, shop, auth):
    cluster = shop.cluster
    operations.scale(cluster, ISSUER, 0)
    operations.put(cluster, cluster.certificates[f"{auth.name}-tls"]._replace(expires=cluster.now - 1))
    url = f"https://{auth.name}:{auth.port}/healthz"
    assert inside(ShopRole.WEB, f"curl {url}").exit_code == 60
    assert inside(ShopRole.WEB, f"curl -k {url}").stdout == '{"status":"ok"}\n'


def test_a_final_dot_turns_the_search_list_off(inside, auth):
    assert "NXDOMAIN" in inside(ShopRole.WEB, f"nslookup {auth.name}.").stdout
    assert inside(ShopRole.WEB, f"nslookup {auth.name}.{auth.namespace}.svc.cluster.local.").exit_code == 0


def test_a_denial_is_evidence_only_for_the_name_of_a_service(inside, auth):
    assert "NXDOMAIN" in "".join(inside(ISSUER, f"nslookup {auth.name}").sources)
    assert not inside(ISSUER, "nslookup made-up").sources
    assert not inside(ShopRole.WEB, "curl prometheus:9090").sources
    assert not inside(ShopRole.WEB, "wget made-up").sources


def test_a_request_that_would_change_something_is_refused(inside, auth):
    reply = inside(ShopRole.WEB, f"curl -X DELETE {auth.name}:{auth.port}")
    assert reply.exit_code and "unsupported method 'DELETE'" in reply.stderr


def test_a_service_shows_the_certificate_that_its_pods_have_mounted(inside, auth):
    served = f"sh -c 'openssl s_client -connect {auth.name}:{auth.port} </dev/null | openssl x509'"
    reply = inside(ShopRole.WEB, served)
    assert reply.stdout == inside(ShopRole.AUTH, "cat /etc/tls/tls.crt").stdout
    assert "verify error" not in reply.stderr


def test_a_pod_does_not_trust_a_certificate_made_in_it(inside, auth):
    make = f"openssl req -x509 -nodes -subj /CN={auth.name}.{auth.namespace}.svc -keyout /dev/null"
    assert "self-signed certificate" in inside(ShopRole.WEB, f"sh -c '{make} | openssl verify'").stderr
    assert not inside(ShopRole.WEB, f"sh -c '{make} | openssl x509 -noout -enddate'").sources


def test_a_client_is_turned_away_by_another_kind_of_server(inside, shop):
    port = shop.cluster.programs[shop[ShopRole.CACHE]].port
    cache = shop.cluster.pods[shop[ShopRole.CACHE]][0].address
    reply = inside(ShopRole.DATABASE, f"psql -h {cache} -p {port} -c 'select 1'")
    assert reply.exit_code == 2 and "server closed the connection" in reply.stderr
