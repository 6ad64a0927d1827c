"""Every proxy's limits take effect, wherever a host has written them."""

import re

import pytest

from oncall_env.commands import open_shell
from oncall_env.host import users
from oncall_env.host.programs.proxies import PROXIES, proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.provision.blueprint import Needs
from oncall_env.tasks.catalogue import healthy_host

LIMITS = [(name, limit) for name, proxy in PROXIES.items() for limit in proxy.limits]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "limit"), LIMITS)
def test_a_limit_fails_requests_only_below_the_need(name, limit, seed):
    host = healthy_host(seed, needs=Needs(proxies=(name,)))
    proxy, need = proxy_of(host.site), limit.needed(host.site)
    assert (proxy.limit(host, limit) or need) >= need
    for value, is_enough in ((need, True), (need * 2 // 3, False)):
        proxy.set_limit(host, limit, value)
        host.systemd.reload(proxy.service.unit)
        assert proxy.limit(host, limit) == value
        assert host.serves_everyone() == is_enough
    statuses = {users.visit(host, request).status for request, _ in users.spread_of(host.site)}
    assert statuses == {200, proxy.limits[limit].status}
    host.advance(60)
    assert re.search(proxy.limits[limit].symptom, host.fs.text(proxy.service.log))


@pytest.mark.parametrize("name", PROXIES)
@pytest.mark.parametrize("option", ["--data-binary @f", "-F file=@f", "-T f"])
def test_curl_sends_the_size_of_its_body(name, option):
    host = healthy_host(needs=Needs(proxies=(name,)))
    most, url = (
        proxy_of(host.site).limit(host, Limit.BODY_SIZE),
        f"localhost{Limit.BODY_SIZE.path(host.site)}",
    )
    send = f"curl -so /dev/null -w '%{{http_code}} ' {url} {option}"
    shell = open_shell(host)
    output = shell.run(f"truncate -s {most - 999} f; {send}; truncate -s {most + 1} f; {send}").output
    shell.close()
    assert output == "200 413 "


def test_curl_reports_how_long_a_request_took(host, sh):
    seconds = sh(
        f"curl -so /dev/null -w '%{{time_total}}' localhost{Limit.READ_TIMEOUT.path(host.site)}"
    ).output
    assert float(seconds) == pytest.approx(host.site.workload.export_milliseconds / 1000, abs=0.3)
