"""Each limit bites on the requests that exceed it and on no others, and its program says so."""

import pytest

from oncall_env.faults.host.common.staging import reconfigure
from oncall_env.host import users
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

PEAK, EXPORT, UPLOAD, WRITE = "GET /1000", "GET /export", "POST /attachments", "POST "


def failing(host):
    host.tick(300)
    host.tick(60)
    return {name.replace(f"/api/{host.site.resource}", "") for name in users.failing_requests(host)}


def logs(host):
    return "".join(host.fs.text(service.log) for service in host.site.services.values())


@pytest.mark.parametrize("seed", range(12))
def test_a_healthy_host_has_room_for_its_traffic(seed):
    assert healthy_host(seed, "test", seed % 4, ANY_HOST).serves_everyone()


@pytest.mark.parametrize(
    ("role", "key", "value", "requests", "message"),
    [
        (Role.APP, "server.max_body_kb", 1024, {UPLOAD}, "request entity too large"),
        (Role.APP, "server.max_in_flight", 12, {PEAK}, "too many concurrent requests"),
        (Role.BACKEND, "server.max_in_flight", 12, {PEAK}, ": HTTP 503"),
        (Role.APP, "database.pool_wait_ms", 10, {PEAK}, "timeout exceeded when trying to connect"),
        (Role.APP, "database.pool", 400, {PEAK}, "FATAL:  remaining connection slots are reserved"),
        (Role.APP, "database.query_timeout_ms", 900, {EXPORT}, "postgres: Query read timeout"),
        (Role.APP, "upstream.timeout_ms", 200, {PEAK}, "timeout of 200ms exceeded"),
    ],
)
def test_a_services_limit(host, role, key, value, requests, message):
    reconfigure(host, role, *key.split("."), value)
    assert failing(host) == requests and message in logs(host) and host.serves_users()


@pytest.mark.parametrize(
    ("setting", "requests", "message"),
    [
        ("statement_timeout = '1s'", {EXPORT}, "STATEMENT:  select * from"),
        ("temp_file_limit = '50MB'", {EXPORT}, "exceeds temp_file_limit (51200kB)"),
        ("default_transaction_read_only = on", {UPLOAD, WRITE}, "cannot execute INSERT in a read-only"),
        ("idle_session_timeout = '30s'", {PEAK}, "due to idle-session timeout"),
    ],
)
def test_a_limit_of_postgres(host, sh, setting, requests, message):
    sh(f'sudo -u postgres psql -c "alter system set {setting}" -c "select pg_reload_conf()"')
    assert failing(host) == requests and message in logs(host) and host.serves_users()


@pytest.mark.parametrize(
    ("setting", "requests", "message", "shown"),
    [
        ("maxclients 15", {PEAK}, "ERR max number of clients reached", "maxclients:15"),
        ("timeout 20", {PEAK}, "redis: ", "rejected_connections:0"),
        ("maxmemory 3mb maxmemory-policy noeviction", {PEAK, UPLOAD, WRITE}, "OOM command", "evicted_keys:0"),
        ("maxmemory 2mb maxmemory-policy allkeys-lru", {PEAK}, "postgres: timeout", "expired_keys:0"),
    ],
)
def test_a_limit_of_redis(host, sh, setting, requests, message, shown):
    cache = host.site[Role.CACHE]
    sh(f"export REDISCLI_AUTH={host.site.credentials[Role.CACHE].secret}")
    sh(f"redis-cli -p {cache.port} config set {setting}")
    assert failing(host) | {PEAK} == requests and message in logs(host)
    assert shown in sh(f"redis-cli -p {cache.port} info").output


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("replicaof 10.0.0.9 6379", "READONLY You can't write"),
        ("min-replicas-to-write 1", "NOREPLICAS Not enough"),
        ("save 60 1\ndir /usr", "MISCONF Redis is configured to save"),
    ],
)
def test_a_redis_that_refuses_writes_fails_every_request(host, sh, lines, message):
    host.fs.append(host.site[Role.CACHE].config, f"{lines}\n".encode())
    sh("systemctl restart redis-server; sleep 70")
    assert not host.serves_users() and message in logs(host)
