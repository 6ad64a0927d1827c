import jc
import pytest

from oncall_env.common.units import KB, MB
from oncall_env.host.change_log import Verb
from oncall_env.host.processes import Process
from oncall_env.host.procfs.backends import every_process


@pytest.fixture
def nginx(host):
    """The master's pid, then its workers'."""
    return [process.pid for process in host.processes.of_unit("nginx.service")]


@pytest.fixture
def stray(host):
    process = Process(("node", "/tmp/stray.js", "--port", "81"), "node", "nobody", exe="/usr/bin/node")
    return host.processes.spawn(process._replace(base_rss=30 * MB, cpu=12.5)).pid


def pids(result):
    return [int(word) for word in result.output.split()]


def test_ps_lists_every_process_with_its_memory(host, sh):
    listed = {row["pid"]: (row["rss"], row["command"]) for row in jc.parse("ps", sh("ps aux").output)}
    assert listed == {
        p.pid: (p.rss(host.clock.now) // KB, p.command_line) for p in every_process(host).values()
    }


@pytest.mark.parametrize("spelling", ["ps -aux", "ps auxww", "ps axu", "ps -e u"])
def test_ps_takes_the_usual_spellings_of_aux(sh, spelling):
    assert sh(spelling).output == sh("ps aux").output


def test_ps_sorts_by_value_not_by_text(host, sh):
    sizes = pids(sh("ps -eo rss= --sort -%mem"))
    assert sizes == sorted((p.rss(host.clock.now) // KB for p in every_process(host).values()), reverse=True)


def test_ps_selects_by_name_parent_user_and_pid(sh, nginx, stray):
    assert pids(sh("ps -o pid= -C nginx")) == nginx
    assert pids(sh(f"ps -o pid= --ppid {nginx[0]}")) == nginx[1:]
    assert pids(sh("ps -o pid= -u nobody")) == [stray]
    assert pids(sh(f"ps -o pid= -p 1,2 {stray}")) == [1, 2, stray]


def test_ps_shows_age_and_processor_time(host, sh, stray):
    host.advance(80)
    assert sh(f"ps -o etime,etimes,time,%cpu --no-headers -p {stray}").output.split() == [
        "01:20",
        "80",
        "00:00:10",
        "12.5",
    ]


def test_ps_names_the_unit_of_a_process(sh, nginx):
    assert sh(f"ps -o unit=,cgroup= -p {nginx[0]}").output.split() == [
        "nginx.service",
        "0::/system.slice/nginx.service",
    ]


def test_ps_cuts_a_long_user_unless_given_a_width(sh):
    assert sh("ps -o user=,pid= -u prometheus").output.split()[0] == "prometh+"
    assert sh("ps -o user:20=,pid= -u prometheus").output.split()[0] == "prometheus"


def test_ps_draws_children_under_their_parent(sh):
    assert sh("ps -o comm= -C nginx --forest").output.splitlines()[:2] == ["nginx", " \\_ nginx"]


def test_ps_fails_with_a_bare_header_when_nothing_matches(sh):
    assert sh("ps -p 4000000")[:2] == ("    PID TTY          TIME CMD\n", 1)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ps -p x", "process ID list syntax error"),
        ("ps -o foo", 'unknown user-defined format specifier "foo"'),
        ("ps -u ghost", "user name does not exist"),
        ("ps --sort foo", "unknown sort specifier"),
        ("ps aux -o pid", "conflicting format options"),
    ],
)
def test_ps_complains_as_the_real_one_does(sh, line, complaint):
    result = sh(line)
    assert (result.output.splitlines()[0], result.exit_code) == (f"error: {complaint}", 1)


def test_top_puts_the_largest_process_first(host, sh):
    first = jc.parse("top", sh("top -bn1 -o %MEM").output, quiet=True)[0]["processes"][0]
    assert first["pid"] == max(host.processes, key=lambda process: process.rss(host.clock.now)).pid


def test_top_without_batch_mode_prints_one_frame(sh):
    assert sh("top").output == sh("top -b -n 1").output


def test_pstree_shows_ancestors_and_merges_like_leaves(sh, nginx):
    assert sh(f"pstree -sp {nginx[1]}").output == f"systemd(1)---nginx({nginx[0]})---nginx({nginx[1]})\n"
    assert sh(f"pstree {nginx[0]}").output == f"nginx---{len(nginx) - 1}*[nginx]\n"


def test_pgrep_matches_arguments_only_with_full(sh, stray):
    assert sh("pgrep stray")[:2] == ("", 1)
    assert sh("pgrep -af stray").output == f"{stray} node /tmp/stray.js --port 81\n"


def test_pgrep_reads_posix_patterns(sh, stray):
    assert pids(sh("pgrep -f 'stray.*port [[:digit:]]+$'")) == [stray]
    assert sh("pgrep '('").exit_code == 2


def test_pgrep_survives_a_pattern_that_would_backtrack_for_ever(host, sh):
    host.processes.spawn(Process(("a" * 80,), "a"))
    assert sh("pgrep -f '^(a+)+b$'")[:2] == ("", 1)


def test_pgrep_narrows_by_every_criterion(sh, nginx):
    assert pids(sh("pgrep -o nginx")) == nginx[:1]
    assert pids(sh("pgrep -u www-data nginx")) == nginx[1:]
    assert sh("pgrep -x ngin").exit_code == 1


def test_pidof_lists_the_newest_first(sh, nginx):
    assert pids(sh("pidof nginx")) == nginx[::-1]


@pytest.mark.parametrize(
    "line",
    [
        "kill {}",
        "kill -9 {}",
        "kill -s sigint {}",
        "kill -- -{}",
        "pkill -KILL -f stray.js",
        "killall -u nobody node",
    ],
)
def test_a_signal_ends_its_target_alone_and_is_recorded(host, sh, stray, line):
    others = host.processes.table.keys() - {stray}
    assert sh(line.format(stray))[:2] == ("", 0)
    assert host.processes.table.keys() == others
    assert host.changes.entries[-1] == (Verb.SIGNAL, "", stray)


def test_signal_zero_only_asks(host, sh, stray):
    assert sh(f"kill -0 {stray}").exit_code == 0
    assert stray in host.processes


def test_a_stopped_process_shows_as_stopped(sh, stray):
    assert sh(f"kill -STOP {stray}; ps -o state= -p {stray}").output == "T\n"


def test_killing_a_master_and_its_workers_at_once_is_no_error(sh):
    assert sh("kill -9 $(pgrep nginx)")[:2] == ("", 0)


def test_another_user_may_not_signal(host, sh, stray):
    assert "Operation not permitted" in sh(f"sudo -u postgres kill {stray}").output
    assert stray in host.processes


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("kill 4000000", "bash: kill: (4000000) - No such process"),
        ("kill nginx", "bash: kill: nginx: arguments must be process or job IDs"),
        ("kill -FOO 1", "bash: kill: FOO: invalid signal specification"),
        ("killall ghost", "ghost: no process found"),
        ("pwdx 4000000", "4000000: No such process"),
    ],
)
def test_a_target_that_is_not_there_is_named(sh, line, complaint):
    assert sh(line)[:2] == (f"{complaint}\n", 1)


def test_kill_names_the_signal_behind_an_exit_status(sh):
    assert sh("kill -l 137 TERM").output == "KILL\n15\n"


def test_pmap_adds_up_to_what_ps_shows(host, sh):
    for process in host.processes:
        totals = sh(f"pmap -x {process.pid}").output.splitlines()[-1].split()[2:4]
        assert totals == sh(f"ps -o vsz=,rss= -p {process.pid}").output.split()


@pytest.mark.parametrize(("arguments", "nice"), [("-n 10 -p", 10), ("+30", 19), ("-5", -5)])
def test_renice_shows_in_ps(host, sh, arguments, nice):
    pid = host.shell_pid
    assert (
        sh(f"renice {arguments} {pid}").output == f"{pid} (process ID) old priority 0, new priority {nice}\n"
    )
    assert int(sh(f"ps -o ni= -p {pid}").output) == nice
