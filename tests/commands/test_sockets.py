import re

import pytest

ACCESS_LOG = "/var/log/nginx/access.log"


@pytest.fixture
def nginx(host):
    """The master's pid, then its workers'."""
    return [process.pid for process in host.processes.of_unit("nginx.service")]


def numbers(pattern, result):
    return sorted({int(number) for number in re.findall(pattern, result.output)})


@pytest.mark.parametrize("line", ["ss -ltn", "netstat -ltn", "lsof -nP -iTCP -sTCP:LISTEN"])
def test_every_bound_port_is_listed(host, sh, line):
    assert numbers(r":(\d+) ", sh(line)) == sorted(host.processes.ports)


def test_ss_lsof_and_fuser_name_the_same_holders(sh, nginx):
    assert numbers(r"pid=(\d+)", sh("ss -ltnp 'sport = :80'")) == nginx
    assert numbers(r"\d+", sh("lsof -ti :80 -s TCP:LISTEN")) == nginx
    assert numbers(r"\d+", sh("fuser 80/tcp")) == nginx


@pytest.mark.parametrize(
    ("expression", "ports"),
    [
        ("sport = :http", [80]),
        ("'( sport = :80 or sport = :22 )'", [22, 80]),
        ("sport lt :1024 and not sport = :22", [80, 443]),
        ("src 127/8 src :5432", [5432]),
        ("dport = :80", []),
    ],
)
def test_ss_filters_by_expression(sh, expression, ports):
    assert numbers(r":(\d+) ", sh(f"ss -Hltn {expression}")) == ports


def test_an_address_bound_by_name_can_be_filtered_and_listed(host, sh):
    sh("sed -i 's/^bind .*/bind localhost/; s/^port .*/port 4444/' /etc/redis/redis.conf")
    sh("systemctl restart redis-server")
    assert numbers(r":(\d+) ", sh("ss -Hltn src 127.0.0.1:4444")) == [4444]
    assert f"0100007F:{4444:04X}" in host.fs.text("/proc/net/tcp")


def test_ss_leaves_out_the_state_column_when_one_state_is_asked_for(sh):
    lines = sh("ss -tn state established sport = :22").output.splitlines()
    assert [line.split()[0] for line in lines] == ["Recv-Q", "0"]


@pytest.mark.parametrize(
    "expression", ["sport =", "'( sport = :80'", "state sleepy", "sport = :ghost", "src 999.1"]
)
def test_ss_refuses_a_bad_filter(sh, expression):
    assert sh(f"ss {expression}").exit_code == 255


def test_lsof_finds_a_deleted_file_that_is_held_open(host, sh, nginx):
    assert sh("lsof +L1")[:2] == ("", 0)
    size = host.fs.stat(ACCESS_LOG).size
    host.fs.remove(ACCESS_LOG)
    rows = [line.split() for line in sh("lsof -nP +L1").output.splitlines()[1:]]
    assert [(int(row[1]), int(row[6]), row[7], row[9:]) for row in rows] == [
        (pid, size, "0", [ACCESS_LOG, "(deleted)"]) for pid in nginx
    ]


def test_lsof_follows_a_file_that_was_renamed(host, sh, nginx):
    host.fs.rename(ACCESS_LOG, "/var/log/old.log")
    assert " /var/log/old.log\n" in sh(f"lsof -p {nginx[0]}").output


def test_every_path_that_lsof_prints_exists(host, sh):
    paths = set(re.findall(r" (/\S*)$", sh("lsof").output, re.MULTILINE))
    assert ACCESS_LOG in paths
    assert [path for path in paths if not host.fs.find(path)] == []


def test_lsof_joins_its_criteria_with_or_unless_told_and(sh, nginx):
    assert numbers(r"\d+", sh("lsof -t -p 1 -c nginx")) == [1, *nginx]
    assert numbers(r"\d+", sh("lsof -t -a -u root -c nginx")) == nginx[:1]
    assert numbers(r"\d+", sh("lsof -t -u ^root -c nginx")) == nginx[1:]


def test_lsof_searches_directories_and_whole_volumes(host, sh, nginx):
    assert numbers(r"\d+", sh("lsof -t +D /var/log/nginx")) == nginx
    on_volume = numbers(r"\d+", sh(f"lsof -t {host.site.data_mount}"))
    assert on_volume == numbers(r"\d+", sh(f"fuser -m {host.site.data_mount}")) != []


@pytest.mark.parametrize(("options", "status"), [("-i :4444", 1), ("-a -p 1 -i", 1), ("-a -p 1 +L1", 0)])
def test_lsof_fails_only_when_something_that_it_searched_for_is_missing(sh, options, status):
    assert sh(f"lsof {options}")[:2] == ("", status)


def test_a_missing_file_is_named(sh):
    assert sh("lsof /ghost")[:2] == ("lsof: status error on /ghost: No such file or directory\n", 1)
    assert sh("fuser /ghost")[:2] == ("Specified filename /ghost does not exist.\n", 1)


def test_fuser_frees_a_port(host, sh):
    assert sh("fuser -k 9100/tcp").exit_code == 0
    assert 9100 not in host.processes.ports
    assert sh("fuser -n tcp 9100")[:2] == ("", 1)


def test_a_services_output_goes_to_a_socket_of_the_journal(host, sh):
    pid = host.systemd.main_process("redis-server.service").pid
    stdin, stdout, stderr = sh(f"readlink /proc/{pid}/fd/[012]").output.split()
    assert (stdin, stdout) == ("/dev/null", stderr)
    row = sh(f"lsof -a -U -d 1 -p {pid}").output.splitlines()[1].split()
    assert (row[4], f"socket:[{row[7]}]") == ("unix", stdout)
    assert sh("lsof +L1").output == ""


@pytest.mark.parametrize(
    "line", ["ip a", "ip -4 addr show dev eth0", "ip -br a", "ip -o a", "ip r", "ifconfig"]
)
def test_the_network_card_has_the_hosts_address(host, sh, line):
    assert host.hardware.address in sh(line).output
    assert host.changes.entries == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ip link set eth0 down", "unsupported command 'set'"),
        ("ip -d a", "unsupported option '-d'"),
        ("ip a s eth1", 'Device "eth1" does not exist'),
        ("ping -c1 absent", "Name or service not known"),
    ],
)
def test_network_tools_name_what_they_cannot_do(sh, line, complaint):
    result = sh(line)
    assert result.exit_code
    assert complaint in result.output


def test_an_address_that_nobody_has_answers_no_ping(host, sh):
    assert "2 received, 0% packet loss" in sh(f"ping -c 2 {host.hostname}").output
    before, lost = host.clock.now, sh("ping -c 2 -W 1 198.51.100.9")
    assert "0 received, 100% packet loss" in lost.output
    assert (lost.exit_code, host.clock.now - before) == (1, 2)


def test_getent_finds_entries_by_name_or_number(host, sh):
    assert sh(f"getent hosts {host.hostname}").output.split()[0] == host.hardware.address
    assert sh("getent passwd 0").output == sh("grep ^root: /etc/passwd").output
    assert sh("getent group adm").output.startswith("adm:x:4:")
    assert sh("getent hosts absent")[:2] == ("", 2)
