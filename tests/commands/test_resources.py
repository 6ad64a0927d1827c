import jc
import pytest

from oncall_env.commands import open_shell
from oncall_env.commands.resources.sampling import ENDLESS_SAMPLES
from oncall_env.common.units import KB, MB
from oncall_env.host import memory
from oncall_env.host.processes import Process


def parsed(sh, line):
    return jc.parse(line.split()[0], sh(line).output, quiet=True)


def exhaust_memory(host):
    return host.processes.spawn(Process(("hog",), "hog", base_rss=memory.usage(host).available - 20 * MB)).pid


def test_free_top_vmstat_and_meminfo_agree_with_the_world(host, sh):
    free, top = parsed(sh, "free")[0], parsed(sh, "top -bn1")[0]
    info = jc.parse("proc_meminfo", sh("cat /proc/meminfo").output, quiet=True)
    assert free["available"] == info["MemAvailable"] == memory.usage(host).available // KB
    assert free["free"] == info["MemFree"] == parsed(sh, "vmstat")[0]["free_mem"]
    assert free["used"] + free["free"] + free["buff_cache"] == free["total"] == info["MemTotal"]
    assert top["mem_used"] == pytest.approx(free["used"] / KB, abs=0.1)


@pytest.mark.parametrize(
    ("option", "total"), [("-h", "7.5Gi"), ("-m", "7680"), ("-g", "7"), ("-h --si", "8.1G")]
)
def test_free_scales_its_figures(host, sh, option, total):
    host.hardware = host.hardware._replace(memory=7680 * MB)
    assert sh(f"free {option}").output.splitlines()[1].split()[1] == total


def test_thrashing_shows_in_load_waiting_and_reads_until_it_ends(host, sh):
    hog = exhaust_memory(host)
    sample = parsed(sh, "vmstat")[0]
    assert parsed(sh, "uptime")["load_1m"] > host.hardware.cores
    assert sample["uninterruptible_sleeping_procs"] and sample["io_wait_time"] and sample["blocks_in"]
    assert parsed(sh, "iostat -dx vda")[0]["percent_util"] > 90
    sh(f"kill {hog}")
    assert parsed(sh, "uptime")["load_1m"] < host.hardware.cores


def test_uptime_agrees_with_proc(host, sh):
    assert sh("uptime").output.replace(",", "").split()[-3:] == sh("cat /proc/loadavg").output.split()[:3]
    assert sh('date -d "$(uptime -s)" +%s').output == f"{host.booted}\n"


@pytest.mark.parametrize(
    "line", ["vmstat 5 3", "iostat 5 3", "free -s 5 -c 3", "top -b -d 5 -n 3", "iostat -y 5 2"]
)
def test_intervals_pass_simulated_time(host, sh, line):
    start = host.clock.now
    sh(line)
    assert host.clock.now == start + 10


def test_an_endless_report_ends(sh):
    assert len(parsed(sh, "vmstat 1")) == ENDLESS_SAMPLES


def test_an_absurd_count_is_refused(host, sh):
    start = host.clock.now
    assert sh("vmstat 1 1000000").exit_code == 1
    assert host.clock.now == start


def test_the_operator_is_the_one_login(host, sh):
    assert [(row["user"], row["from"]) for row in parsed(sh, "w")] == [("root", host.hardware.bastion)]
    assert sh("who").output.endswith(f"({host.hardware.bastion})\n")


def test_last_remembers_every_boot(sh):
    sh("reboot")
    assert sh("last reboot").output.count("system boot") == 2


def test_the_count_of_processors_is_the_same_everywhere(host, sh):
    counts = sh("nproc; grep -c ^processor /proc/cpuinfo; lscpu | awk '/^CPU\\(s\\)/ {print $2}'").output
    assert counts.split() == [str(host.hardware.cores)] * 3


def test_sysctl_reads_what_proc_holds(sh):
    assert sh("sysctl -n vm.swappiness").output == sh("cat /proc/sys/vm/swappiness").output
    assert sh("sysctl vm").output in sh("sysctl -a").output
    assert sh("sysctl vm.absent").exit_code == sh("sysctl -w vm.swappiness=1").exit_code == 1


def test_dropping_caches_is_harmless(host, sh):
    assert sh("sync; sysctl -w vm.drop_caches=3")[:2] == ("vm.drop_caches = 3\n", 0)
    assert host.changes.entries == []


def test_mpstat_and_sar_agree_with_iostat(host, sh):
    assert parsed(sh, "mpstat")[0]["percent_idle"] == parsed(sh, "iostat -c")[0]["percent_idle"]
    before, twin = host.clock.now, open_shell(host.fork())
    rows = parsed(sh, "mpstat -P ALL 2 3")
    assert host.clock.now - before == 6
    idle = [row["percent_idle"] for row in parsed(twin.run, "iostat -cy 2 3")]
    per_report = 1 + host.hardware.cores
    assert [row["percent_idle"] for row in rows[:-per_report]] == [
        each for each in idle for _ in range(per_report)
    ]
    assert sh("sar 1 1").output.split()[-1] == twin.run("iostat -cy 1 1").output.split()[-1]


def test_pidstat_shows_a_processs_cpu_and_memory(host, sh):
    pid = host.processes.spawn(Process(("hog",), "hog", cpu=91.0, base_rss=64 * MB)).pid
    assert {row["pid"]: row["percent_cpu"] for row in parsed(sh, "pidstat -hH")}[pid] == 91
    assert parsed(sh, f"pidstat -hHr -p {pid}")[0]["rss"] == 64 * KB
    assert host.changes.entries == []
