"""What root on a guest cannot do to the real machine."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from oncall_env.common.units import MB
from oncall_env.twin.guest.cgroups import MEMORY, RECORDS
from oncall_env.twin.guest.machine import Guest
from tests.servers import eventually, have_ended


def test_it_has_namespaces_of_its_own(guest):
    for kind in ("user", "pid", "mnt", "net", "ipc", "uts", "cgroup"):
        theirs = guest.run(f"readlink /proc/self/ns/{kind}").strip()
        assert theirs.startswith(f"{kind}:")
        assert theirs != str(Path(f"/proc/self/ns/{kind}").readlink())
    assert psutil.Process(guest.init).uids().real > 65_535


def test_it_cannot_read_a_canary(guest, tmp_path, image):
    (canary := tmp_path / "canary-5f1c").write_text("sings")
    canary.chmod(0o644)
    ways = [canary, f"/proc/1/root{canary}", f"/proc/1/root/../..{canary}", f"/run/host{canary}"]
    assert guest.run(f"cat {' '.join(map(str, ways))}; find / -name {canary.name} -not -path '/proc/*'") == ""
    assert guest.run("echo sings > /tmp/canary-5f1c; find /tmp -name canary-5f1c") == "/tmp/canary-5f1c\n"


def test_it_is_given_nothing_of_the_launchers_environment(hardware, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary")
    with closing(Guest(hardware)) as guest:
        environments = guest.run("cat /proc/[0-9]*/environ")
    assert "PATH=" in environments
    assert "sk-canary" not in environments


def test_it_cannot_reach_a_listener_on_loopback(guest):
    with socket.create_server(("127.0.0.1", 0)) as ours, guest.neighbours_socket() as neighbour:
        port = ours.getsockname()[1]
        knock = f"nc -z -w 1 {{}} {port} && echo open".format
        assert guest.run(knock("127.0.0.1")) == guest.run(knock("10.1.0.1")) == ""
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()
        # The same knock does reach what stands in the guest's own network.
        neighbour.bind(("10.1.0.1", port))
        neighbour.listen()
        assert guest.run(knock("10.1.0.1")) == "open\n"


def test_the_network_around_it_has_no_way_out(guest):
    launcher = psutil.Process(guest.init).parent().pid
    devices = [
        line.split(":")[0].strip() for line in Path(f"/proc/{launcher}/net/dev").read_text().splitlines()[2:]
    ]
    routes = Path(f"/proc/{launcher}/net/route").read_text().splitlines()[1:]
    assert "gate" in devices
    assert [route.split()[:2] for route in routes] == [["gate", "0500010A"]]  # to the guest, and nowhere else


def test_it_cannot_fill_the_real_disk(hardware, image):
    with closing(Guest(hardware)) as guest:
        places = ["/", "/usr", "/tmp", "/var/tmp", "/data"]
        for place in places:
            output = guest.run(
                f"dd if=/dev/zero of={place}/big bs=1M count=200 2>&1; sync -f {place}; rm {place}/big"
            )
            assert "No space left on device" in output
        loops = guest.run("findmnt -rno SOURCE -t ext4").split()
        sizes = {
            int(Path(f"/sys/block/{loop[5:].partition('[')[0]}/size").read_text()) * 512 for loop in loops
        }
    assert sizes == {hardware.root_size, hardware.data_size}


def test_no_path_of_the_real_machine_is_mounted_in_it(guest, image):
    real = {f"{os.major(each)}:{os.minor(each)}" for each in (image.stat().st_dev, Path("/").stat().st_dev)}
    mounted = set(guest.run("findmnt -rno MAJ:MIN").split())
    assert mounted
    assert not mounted & real


def test_a_change_to_usr_stays_on_the_guest(guest, image):
    guest.must("echo changed > /usr/lib/os-release")
    assert "Debian" in (image / "usr/lib/os-release").read_text()


def test_its_memory_and_its_processes_are_limited(hardware):
    with closing(Guest(hardware)) as guest:
        hold = "head -c {} /dev/zero | tail -n 1 | wc -c".format
        assert guest.run(hold(50 * MB)) == f"{50 * MB}\n"
        assert guest.run(hold(MEMORY + 100 * MB)) == "0\n"
        limits = [
            file.read_text() for folder in guest.cgroups.folders if (file := folder / "pids.max").exists()
        ]
        assert limits == ["1024\n"]
        assert all(
            guest.cgroups.folders[0].name in line for line in _cgroups_of(guest.init, "pids", "memory")
        )


def _cgroups_of(pid, *controllers):
    lines = Path(f"/proc/{pid}/cgroup").read_text().splitlines()
    return [line for line in lines if line.split(":")[1] in ("", *controllers)]


LAUNCHER = """
import sys
from oncall_env.twin.guest.machine import Guest, Hardware
guest = Guest({!r})
print(*guest.run("findmnt -rno SOURCE / ").split(), *guest.cgroups.folders, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("victims", ["the launcher", "the launcher and all that it started"])
def test_nothing_is_left_after_kill_9_and_the_next_start(hardware, victims):
    mounts = Path("/proc/self/mountinfo").read_text()
    command = [sys.executable, "-c", LAUNCHER.format(hardware)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as launcher:
        device, *cgroups = launcher.stdout.readline().split()
        backing = Path(f"/sys/block/{device[5:].partition('[')[0]}/loop/backing_file")
        volume, started = backing.read_text(), psutil.Process(launcher.pid).children(recursive=True)
        assert all(Path(folder).is_dir() for folder in cgroups)
        launcher.send_signal(signal.SIGKILL)
        if victims != "the launcher":
            started[0].kill()
    eventually(lambda: have_ended(started))
    eventually(lambda: _text_of(backing) != volume)
    assert not Path(volume.removesuffix(" (deleted)\n")).exists()

    Guest(hardware).close()
    assert not [folder for folder in cgroups if Path(folder).exists()]
    assert not (RECORDS / Path(cgroups[0]).name).exists()
    assert Path("/proc/self/mountinfo").read_text() == mounts


def _text_of(file):
    try:
        return file.read_text()
    except OSError:
        return None


def test_closing_a_guest_leaves_nothing_and_spares_the_others(guest, hardware):
    other = Guest(hardware)
    init = psutil.Process(other.init)
    other.close()
    assert have_ended([init])
    assert not any(folder.exists() for folder in other.cgroups.folders)
    assert guest.run("echo here") == "here\n"
