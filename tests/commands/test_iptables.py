from random import Random

import pytest

from oncall_env.host import firewall
from oncall_env.host.change_log import Verb
from oncall_env.host.firewall import SAVED_RULES

BLOCK = "INPUT -p tcp --dport 443 -j DROP"


def test_the_first_rule_that_matches_decides(host, sh):
    sh(f"iptables -A {BLOCK}")
    assert host.serves_users()
    sh(f"iptables -I {BLOCK}")
    assert not host.serves_users()
    sh("iptables -D INPUT 1")
    assert host.serves_users()


@pytest.mark.parametrize(
    ("rule", "blocks"),
    [
        ("INPUT -p tcp -m multiport --dports 80,https -j REJECT", True),
        ("INPUT -p tcp --dport 400:500 -j DROP", True),
        ("INPUT -p tcp --dport 444:500 -j DROP", False),
        ("INPUT -i eth+ ! -s 10.0.0.0/8 -j DROP", True),
        ("INPUT -i eth0 -s 172.16.0.0/12 -j DROP", False),
        ("INPUT -p udp --dport 443 -j DROP", False),
        ("INPUT -p tcp --dport 443 -j LOG", False),
        ("INPUT -i eth0 -m state --state NEW -j DROP", True),
        ("OUTPUT -p tcp --sport 443 -j DROP", True),
        ("FORWARD -j DROP", False),
    ],
)
def test_a_rule_matches_what_it_says(host, sh, rule, blocks):
    assert sh(f"iptables -I {rule}")[:2] == ("", 0)
    assert host.serves_users() != blocks


def test_a_rule_is_found_again_by_any_spelling(sh):
    sh("iptables --append INPUT --protocol 6 --source 192.0.2.9/24 --destination-port=ssh --jump REJECT")
    listed = "-A INPUT -s 192.0.2.0/24 -p tcp -m tcp --dport 22 -j REJECT --reject-with icmp-port-unreachable"
    assert sh("iptables -S INPUT").output.endswith(f"{listed}\n")
    assert (
        sh(f"iptables {listed.replace('-A', '-C')} && iptables {listed.replace('-A', '-D')}").exit_code == 0
    )
    assert sh(f"iptables {listed.replace('-A', '-C')}")[:2] == (
        "iptables: Bad rule (does a matching rule exist in that chain?).\n",
        1,
    )


def test_the_listing_numbers_rules_and_counts_what_they_stop(sh):
    sh(f"iptables -I {BLOCK} -m comment --comment 'for now'")
    assert sh("iptables -L INPUT -n --line-numbers").output.splitlines()[:3] == [
        "Chain INPUT (policy DROP)",
        "num  target     prot opt source               destination         ",
        "1    DROP       6    --  0.0.0.0/0            0.0.0.0/0            tcp dpt:443 /* for now */",
    ]
    dropped, accepted = sh("iptables -nvxL INPUT | awk '/dpt:443/ {print $1}'").output.split()
    assert int(dropped) > int(accepted) == 0


def test_flushing_leaves_the_policy(host, sh):
    assert sh("iptables -F; iptables -S").output == "-P INPUT DROP\n-P FORWARD DROP\n-P OUTPUT ACCEPT\n"
    assert not host.serves_users()
    sh("iptables -P INPUT ACCEPT")
    assert host.serves_users()


def test_only_saved_rules_outlast_a_reboot(host, sh):
    sh(f"iptables -I {BLOCK}; reboot")
    assert host.serves_users()
    sh(f"iptables -I {BLOCK}; netfilter-persistent save; iptables -D {BLOCK}; reboot")
    assert not host.serves_users()
    sh(f"sed -i '/443 -j DROP/d' {SAVED_RULES}; netfilter-persistent reload")
    assert host.serves_users()


def test_what_is_saved_is_restored(host, sh):
    sh("""iptables -I INPUT 2 ! -i lo -p tcp -m multiport ! --dports 5,9 -m comment --comment 'a "b" \\' """)
    before = host.firewall.rules
    sh("iptables-save > /tmp/rules; iptables -F; iptables-restore < /tmp/rules")
    assert host.firewall.rules == before
    assert before[1].comment == 'a "b" \\'


def test_a_file_with_an_error_changes_nothing(host, sh):
    before = host.firewall
    result = sh("printf '*filter\\n-A INPUT -m limit -j DROP\\nCOMMIT\\n' | iptables-restore")
    assert "unsupported match 'limit'\nError occurred at line: 2" in result.output
    assert (result.exit_code, host.firewall) == (2, before)


def test_only_a_change_enters_the_ledger_and_it_ends_the_evidence(host, sh):
    assert "-P INPUT DROP" in sh("iptables-save | iptables-restore; iptables -S").sources[-1]
    assert host.changes.entries == []
    assert sh(f"iptables -A {BLOCK}; iptables -S; iptables-save").sources == []
    assert [act.verb for act in host.changes.entries] == [Verb.CONFIGURE]


@pytest.mark.parametrize(
    ("line", "words", "status"),
    [
        ("iptables -D INPUT 99", "Index of deletion too big.", 1),
        ("iptables -I INPUT 99 -j DROP", "Index of insertion too big.", 1),
        ("iptables -L NOPE", "No chain/target/match by that name.", 1),
        ("iptables -A INPUT --dport 80 -j DROP", 'unknown option "--dport"', 2),
        ("iptables -A INPUT -p tcp --dport 70000 -j DROP", "invalid port/service `70000'", 2),
        ("iptables -A INPUT -p tcp --syn -j DROP", "unsupported option '--syn'", 2),
        ("iptables -A INPUT -m limit --limit 5/s", "unsupported match 'limit'", 2),
        ("iptables -N mine", "unsupported option '-N'", 2),
        ("iptables -t nat -A OUTPUT -j ACCEPT", "unsupported: changing the table 'nat'", 2),
        ("iptables", "no command specified", 2),
        ("sudo -u nobody iptables -F", "you must be root", 4),
    ],
)
def test_a_wrong_command_changes_nothing(host, sh, line, words, status):
    before, result = host.firewall, sh(line)
    assert words in result.output
    assert (result.exit_code, host.firewall) == (status, before)


def test_any_saved_file_is_either_refused_or_usable(host):
    draw, loaded = Random(0), 0
    values = [
        "tcp",
        "icmp",
        "DROP",
        "REJECT",
        "80",
        "1:2,3",
        "²",
        "1.2.3.4/33",
        "::1",
        "0/0",
        "NEW",
        "'",
        "lo",
        "",
    ]
    options = [*firewall.RULE_OPTIONS, "! -s", "! -p", "-p tcp --dport"]
    for _ in range(3000):
        rule = " ".join(f"{draw.choice(options)} {draw.choice(values)}" for _ in range(draw.randint(1, 2)))
        try:
            host.firewall = firewall.parse_saved(f"*filter\n-A INPUT {rule}\nCOMMIT\n")
        except ValueError:
            continue
        loaded += 1
        host.serves_users()
        assert firewall.parse_saved(host.firewall.saved()).rules == host.firewall.rules
    assert loaded > 50


def test_a_unit_loads_the_saved_rules(sh):
    assert sh(
        "systemctl is-enabled netfilter-persistent; systemctl is-active netfilter-persistent"
    ).output.split() == ["enabled", "active"]
    sh(f"iptables -I {BLOCK}; netfilter-persistent save; iptables -D {BLOCK}")
    assert sh(f"systemctl restart netfilter-persistent && iptables -C {BLOCK}").exit_code == 0
    assert sh(f"echo nonsense >> {SAVED_RULES}; systemctl restart netfilter-persistent").exit_code == 1
