import json
import re

import pytest

from oncall_env.cluster import operations
from oncall_env.cluster.provision.shop import RESOLVER, ShopRole

SILENCE = "amtool silence add -c looking"


@pytest.fixture
def outage(ops, shop):
    operations.scale(shop.cluster, shop[ShopRole.PAYMENTS], 0)
    ops("sleep 180")


def names(result):
    assert result.exit_code == 0, result.output
    return {line.split()[0] for line in result.output.splitlines()[1:]}


def test_a_healthy_shop_has_only_the_header(ops):
    assert ops("amtool alert").output == "Alertname  Starts At  Summary  State  \n"
    assert ops("amtool -o json alert query").output == "[]\n"


def test_firing_alerts_are_listed_and_are_evidence(ops, shop, outage):
    result = ops("amtool alert query")
    row = rf"^HighErrorRate +[\d-]+ [\d:]+ UTC  {shop[ShopRole.CHECKOUT]} answers over 5% .* active  $"
    assert re.search(row, result.output, re.MULTILINE)
    assert result.output in result.sources
    assert 'severity="critical"' in ops("amtool alert -o extended").output


def test_matchers_select_alerts(ops, shop, outage):
    both = {"UserRequestsFailing", "HighErrorRate"}
    assert names(ops(f"amtool alert namespace={shop.cluster.plan.namespace}")) == both
    assert names(ops("amtool alert query HighErrorRate")) == {"HighErrorRate"}
    assert names(ops("""amtool alert 'severity!~"warn.*"'""")) == {"UserRequestsFailing"}
    assert not names(ops("amtool alert HighErrorRate severity=critical"))


def test_a_silence_hides_an_alert_and_repairs_nothing(ops, shop, outage):
    failing = shop.cluster.flow.users_failing
    ops(f"{SILENCE} HighErrorRate; sleep 60")
    assert names(ops("amtool alert")) == {"UserRequestsFailing"}
    assert names(ops("amtool alert --silenced")) == {"HighErrorRate"}
    assert "suppressed" in ops("amtool alert -s").output
    assert "HighErrorRate" in ops("curl -s prometheus:9090/api/v1/alerts").output
    assert shop.cluster.flow.users_failing == failing > 0.1


@pytest.mark.parametrize("ending", ["sleep 300", "amtool silence expire $(amtool silence query -q)"])
def test_an_alert_is_back_when_its_silence_ends(ops, outage, ending):
    key = ops(f"{SILENCE} -d 5m HighErrorRate").output.strip()
    assert names(ops("amtool silence")) == {key}
    ops(ending)
    assert "HighErrorRate" in names(ops("amtool alert"))
    assert not names(ops("amtool silence"))
    assert names(ops("amtool silence query --expired")) == {key}


def test_silences_are_listed_and_filtered(ops):
    short = ops(f"{SILENCE} -a ana A 'service=~w.*'").output.strip()
    long = ops(f"{SILENCE} -d 1d B").output.strip()
    row = rf'{short}  alertname="A" service=~"w\.\*"  [\d-]+ [\d:]+ UTC  ana +looking  \n'
    assert re.search(row, ops("amtool silence").output)
    assert '{alertname="A",service=~"w.*"}' in ops("amtool silence -o extended").output
    assert names(ops("amtool silence query B")) == {long}
    assert names(ops("amtool silence query --within 2h")) == {short}
    assert names(ops("amtool silence query --created-by ana")) == {short}


def test_a_silences_own_words_are_not_evidence(ops):
    result = ops("amtool silence add -c OOMKilled A; amtool silence")
    assert "OOMKilled" in result.output
    assert not result.sources


def test_a_silence_can_be_posted_with_curl(ops, outage):
    silence = {
        "matchers": [{"name": "severity", "value": ".+", "isRegex": True}],
        "startsAt": "2020-01-01T00:00:00Z",
        "endsAt": "2099-01-01T00:00:00Z",
        "createdBy": "ana",
        "comment": "looking",
    }
    reply = json.loads(
        ops(f"curl -s --json '{json.dumps(silence)}' alertmanager:9093/api/v2/silences").output
    )
    listed = json.loads(ops("curl -s alertmanager:9093/api/v2/alerts").output)
    assert {tuple(alert["status"]["silencedBy"]) for alert in listed} == {(reply["silenceID"],)}
    assert ops("curl -s 'alertmanager:9093/api/v2/alerts?silenced=false'").output == "[]"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("amtool silence add A", "error: comment required by config"),
        (SILENCE, "error: no matchers specified"),
        (f"{SILENCE} -d 30 A", 'not a valid duration string: "30"'),
        (f"{SILENCE} -d 0 A", "duration must be greater than 0"),
        (f"{SILENCE} --end 2020-01-01T00:00:00Z A", "silence cannot start after it ends"),
        (f"{SILENCE} 'a=~.*'", "at least one matcher must not match the empty string"),
        (rf"""{SILENCE} 'a="\ud800"'""", "bad matcher format"),
        ("amtool silence expire nope", "silence not found"),
        ("amtool alert a=b c", "bad matcher format: c"),
        ("amtool alert -o yaml", "enum value must be one of simple,extended,json"),
        ("amtool alert --date.format=x", "unsupported option '--date.format'"),
        ("amtool alert add A", "unsupported command 'alert add'"),
        ("amtool alert list", "unsupported command 'alert list'"),
        ("amtool config show", "unsupported command 'config'"),
        ("amtool --alertmanager.url=http://alertmanager:9094 alert", "connection refused"),
        ("amtool --alertmanager.url=http://prometheus:9090 alert", "[GET /alerts][404]"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(ops, line, complaint):
    result = ops(line)
    assert result.exit_code == 1
    assert complaint in result.output


def test_alertmanager_cannot_be_found_without_dns(ops, shop):
    operations.scale(shop.cluster, RESOLVER, 0)
    assert "lookup alertmanager: no such host" in ops("amtool alert").output
