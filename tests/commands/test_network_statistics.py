"""Closed and Unix sockets, the details of a connection, and the counters of interfaces and protocols."""

import json
import re

import pytest

from oncall_env.host.site import Role


def test_every_tool_counts_the_same_closed_connections(sh):
    counters = [
        "ss -Htn state time-wait | wc -l",
        "ss -Htan | grep -c TIME-WAIT",
        "netstat -tn | grep -c TIME_WAIT",
        "ss -s | grep -oP 'timewait \\K\\d+'",
        "awk '/^TCP/ {print $7}' /proc/net/sockstat",
        "awk '$4 == \"06\"' /proc/net/tcp | wc -l",
    ]
    assert sh("; ".join(counters)).output.split() == ["15"] * len(counters)
    assert "TIME" not in sh("ss -tn; lsof -i").output


def test_an_application_that_is_down_closes_no_connections(host, sh):
    assert sh(f"systemctl stop {host.site[Role.APP].unit}; ss -Htn state time-wait").output == ""


def test_ss_adds_timers_to_a_row_and_the_rest_below_it(sh):
    row, details = sh("ss -Htnoim sport = :22").output.splitlines()
    assert re.search(r":22 .* timer:\(keepalive,119min,0\)$", row)
    assert re.match(r"\t skmem:\(r0,.*\) cubic .* rtt:0\.\d+/.* mss:1448 ", details)
    seconds = re.findall(r"timer:\(timewait,(\d+)sec", sh("ss -tno state time-wait").output)
    assert list(map(int, seconds)) == [1, *range(4, 60, 4)]


def test_unix_sockets_are_listed_unless_a_protocol_or_a_port_is_asked_for(sh):
    for line in ("ss -xl", "ss -l", "ss -lf unix", "netstat -xl", "cat /proc/net/unix"):
        assert "/var/run/postgresql/.s.PGSQL.5432" in sh(line).output
    assert "PGSQL" not in sh("ss -ltu; ss -l sport lt :9000; ss -4l; netstat -tl").output


def test_every_tool_counts_the_same_bytes(sh):
    received = sh("cat /sys/class/net/eth0/statistics/rx_bytes").output.strip()
    for line in ("ip -s link show eth0", "ifconfig eth0", "grep eth0 /proc/net/dev"):
        assert received in sh(line).output.split()
    assert json.loads(sh("ip -j -s link show eth0").output)[0]["stats64"]["rx"]["bytes"] == int(received)
    assert int(sh("sleep 5; cat /sys/class/net/eth0/statistics/rx_bytes").output) > int(received)


def test_every_tool_counts_the_same_retransmissions(sh):
    count = sh("nstat -az TcpRetransSegs").output.split()[2]
    assert f"    {count} segments retransmitted\n" in sh("netstat -st").output
    assert sh("awk '/^Tcp:/ {n = $13} END {print n}' /proc/net/snmp").output == f"{count}\n"


def test_every_tool_names_the_same_gateway(host, sh):
    gateway = f"{host.outside.network}.0.1"
    for line in (
        "ip route show default",
        "ip neigh",
        "route -n",
        "netstat -rn",
        "arp -n",
        "cat /proc/net/arp",
    ):
        assert gateway in sh(line).output.split()
    assert (
        sh("ip -j addr show scope global | jq -r '.[].addr_info[].local'").output
        == f"{host.hardware.address}\n"
    )


@pytest.mark.parametrize("chain", ["INPUT", "OUTPUT"])
def test_a_rule_that_drops_local_replies_stops_the_connection(host, sh, chain):
    port = host.site[Role.APP].port
    sh(f"iptables -I {chain} -p tcp --sport {port} -j DROP")
    assert sh(f"curl -sm 3 localhost:{port}/health").exit_code == 28
    assert not host.serves_users()


def test_saved_rules_with_counters_can_be_restored(host, sh):
    before = host.firewall.saved()
    assert re.search(r"^\[\d+:\d+\] -A INPUT", sh("iptables-save -c | tee /tmp/rules").output, re.MULTILINE)
    sh("iptables -F; iptables-restore /tmp/rules")
    assert host.firewall.saved() == before
