"""What the agent tells the world, and then reads back, is no evidence. What the world says still is."""

import pytest

from oncall_env.cluster.objects import ConfigMap
from oncall_env.cluster.operations import put
from oncall_env.common.protocol import ReadLog, SearchLogs
from oncall_env.faults.fault import Fact
from oncall_env.graders.cluster.evidence import without_planted
from tests.playing import finish, investigated, run, share_of_evidence_seen, start

LEAD = investigated("port_conflict")[1]
# Each of these shows a fact. They are spelled in two parts, so that they are never typed.
WORDS = f"{LEAD.stray.name}.js"
ERROR = f"listen EADDRINUSE: address already in use 127.0.0.1:{LEAD.port}"
SPELL = f'W={LEAD.stray.name}; W=$W.js; E=Error:; E="$E {ERROR}"'
UNIT = "[Unit]\\nDescription=$W\\n[Service]\\nExecStart=/bin/true\\n"
ADD_UNIT = f'printf "{UNIT}" > /etc/systemd/system/x.service; systemctl daemon-reload'


def after(*commands):
    episode = start("port_conflict")
    for command in (SPELL, *commands):
        run(episode, command)
    return episode


def evidence(episode):
    return share_of_evidence_seen(finish(episode, "escalate"))


@pytest.mark.parametrize(
    "commands",
    [
        [ADD_UNIT, "systemctl status x"],
        [f"{ADD_UNIT}; systemctl status x; rm /etc/systemd/system/x.service"],
        [ADD_UNIT.replace(" > ", " | tee > /dev/null "), "systemctl show -p Description x"],
        ["curl -s localhost/$W > /dev/null", "tail -n 9 /var/log/nginx/access.log"],
        ["curl -sA $W localhost > /dev/null; tail -n 1 /var/log/nginx/access.log"],
        ["touch /tmp/$W", "ls /tmp"],
        ["ln -s $W /tmp/link", "ls -l /tmp"],
        ["ps -p 1 -o uid=$W"],
        ["head -c 600000 /dev/zero | tr '\\0' x > /tmp/padding"] * 2 + ["touch /tmp/$W", "ls /tmp"],
    ],
)
def test_words_that_the_host_only_repeats_are_no_evidence(commands):
    episode = after(*commands)
    assert WORDS in episode.observation.output
    assert evidence(episode) == 0


def test_a_part_of_a_planted_line_is_no_evidence():
    episode = start("false_alarm")
    run(episode, f"S=act; W=${{S}}ive; {ADD_UNIT}")
    assert run(episode, "systemctl show -p Description --value x").output == "active\n"
    assert evidence(episode) == 0


def test_a_match_that_runs_on_from_one_planted_name_to_another_is_no_evidence():
    episode = start("false_alarm")
    run(episode, f'W={LEAD.app}; W="$W.service active"; ln -s "$W" "/tmp/$W"')
    assert run(episode, "ls -l /tmp").output.count(f"{LEAD.app}.service active") == 2
    assert evidence(episode) == 0


def test_words_in_a_services_journal_are_no_evidence():
    episode = after(f"{ADD_UNIT}; systemctl start x")
    assert WORDS in episode.step(ReadLog(service_name="x")).output
    assert evidence(episode) == 0


@pytest.mark.parametrize(
    "command",
    [
        f"journalctl -u {LEAD.app} -n 20",
        f"journalctl -g 'EADDRINUSE.*:{LEAD.port}'",
        "cd /var/log; grep EADDRINUSE syslog",
    ],
)
def test_the_hosts_own_lines_count_after_the_agent_has_said_the_words(command):
    assert evidence(after('touch "/tmp/$E"', command)) == 0.5


def test_a_search_of_the_logs_counts_after_the_agent_has_said_the_words():
    episode = after('touch "/tmp/$E"')
    episode.step(SearchLogs(keyword="EADDRINUSE"))
    assert evidence(episode) == 0.5


def test_a_keyword_counts_within_a_line_of_the_hosts():
    episode = start("disk_full")
    run(episode, "df | grep '100% /$'")
    assert evidence(episode) == 0.5


@pytest.mark.parametrize("phrase", ["jotting", "colour", "mauve", "colour=mauve", "colour: mauve"])
def test_what_is_stored_in_a_cluster_is_struck_from_its_reports(shop, phrase):
    cluster, text = shop.cluster.fork(), f"{phrase} is here"
    facts = [Fact("", rf"^{phrase}(?= |$)")]
    assert without_planted([text], facts, shop.cluster, cluster) == [text]
    put(cluster, ConfigMap("jotting", cluster.plan.namespace, {"colour": "mauve"}, cluster.now))
    assert without_planted([text], facts, shop.cluster, cluster) == ["\0 is here"]
