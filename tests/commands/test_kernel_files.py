"""Threads, control groups and the kernel's counters, as different tools show them."""

import pytest

from oncall_env.commands import open_shell
from oncall_env.host.procfs.backends import every_process
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import stage_incident


@pytest.fixture
def app(host):
    return host.systemd.main_process(host.site[Role.APP].unit)


def test_a_units_control_group_describes_its_processes(host, sh, app):
    sh(f"cd /sys/fs/cgroup$(cut -d: -f3 /proc/{app.pid}/cgroup)")
    files = sh("cat cgroup.procs pids.current memory.current memory.max")
    assert files.output.split() == list(
        map(str, (app.pid, app.threads, app.rss(host.clock.now), app.memory_max or "max"))
    )
    assert sh("cat pids.max").output == sh(f"systemctl show -p TasksMax --value {app.unit}").output
    assert sh("stat -fc %T .").output == "cgroup2fs\n"
    assert "not permitted" in sh("echo 1G > memory.max").output
    assert sh(f"systemctl stop {app.unit}; ls /sys/fs/cgroup/system.slice/{app.unit}").exit_code == 2


def test_every_tool_lists_the_same_threads(sh, app):
    listings = [
        f"ls /proc/{app.pid}/task",
        f"ps -L -o tid= -p {app.pid}",
        f"ps -eLf | awk '$2 == {app.pid} {{print $4}}'",
        f"ps -T -p {app.pid} | awk 'NR > 1 {{print $2}}'",
        f"pidstat -t -p {app.pid} | awk '/__/ {{print $4}}'",
        f"top -Hbn1 -p {app.pid} | awk 'NR > 7 {{print $1}}'",
    ]
    (numbers,) = {frozenset(sh(line).output.split()) for line in listings}
    assert len(numbers) == app.threads


def test_no_two_threads_share_a_number(host, sh):
    assert len(set(sh("ps -eL -o tid=").output.split())) == sum(
        process.threads for process in every_process(host).values()
    )


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("ps -eLf", "UID PID PPID LWP C NLWP STIME TTY TIME CMD"),
        ("ps -eL", "PID LWP TTY TIME CMD"),
        ("ps -eT", "PID SPID TTY TIME CMD"),
        ("ps -ely", "S UID PID PPID C PRI NI RSS SZ WCHAN TTY TIME CMD"),
        ("sar -q 1 1 | tail -n +3 | cut -c9-", "runq-sz plist-sz ldavg-1 ldavg-5 ldavg-15 blocked"),
    ],
)
def test_headers_are_the_real_ones(sh, line, header):
    assert sh(line).output.splitlines()[0].split() == header.split()


def test_sar_agrees_with_free(sh):
    assert (
        sh("sar -r 1 2 | awk '/^Average/ {print $3}'").output == sh("free | awk '/^Mem/ {print $7}'").output
    )


def test_prlimit_agrees_with_proc(sh):
    shown = sh("prlimit -p 1 --nproc --noheadings").output.split()[-3:]
    assert shown == sh("grep processes /proc/1/limits").output.split()[-3:]


def test_the_kernel_counts_its_kills(host, sh, app):
    host.processes.update(app.pid, memory_max=1)
    assert (
        sh("grep oom_kill /proc/vmstat; sleep 1; grep oom_kill /proc/vmstat").output
        == "oom_kill 0\noom_kill 1\n"
    )


def test_a_copy_of_a_generated_file_stays_as_it_was(sh):
    before = sh("cp /proc/uptime /tmp/then; cat /proc/uptime").output
    assert sh("sleep 9; cat /tmp/then").output == before


def test_a_processs_mappings_add_up_to_its_memory(sh, app):
    sums = sh(
        f"for f in smaps smaps_rollup; do awk '/^Rss/ {{n += $2}} END {{print n}}' /proc/{app.pid}/$f; done"
    )
    assert sums.output.split() == sh(f"ps -o rss= -p {app.pid}").output.split() * 2


def test_the_pressure_on_a_full_disk_shows_while_the_processors_are_busy():
    host = stage_incident("lost_index", 0, "train", 2, None).before.fork()
    shell = open_shell(host)
    shell.run(f"systemctl start {' '.join(job.name for job in host.site.operations.jobs)}")
    host.processes.update(1, cpu=100.0 * host.hardware.cores)
    assert shell.run("cat /proc/pressure/io").output.startswith("some avg10=90.00")
    shell.close()
