import pytest

from oncall_env.common.units import KB
from oncall_env.host.inodes import FileType
from oncall_env.host.signals import Signal

ACCESS_LOG = "/var/log/nginx/access.log"


@pytest.fixture
def nginx(host):
    return host.systemd.main_process("nginx.service")


def test_everything_listed_can_be_opened(host):
    for path, node in host.fs.walk("/proc"):
        assert node.target.startswith(("socket:", "pipe:", "anon_inode:")) or host.fs.find(path), path


def test_each_process_has_a_directory_that_describes_it(host):
    for process in host.processes:
        status = dict(line.split(":\t") for line in host.fs.text(f"/proc/{process.pid}/status").splitlines())
        assert (status["Name"], int(status["PPid"])) == (process.comm, process.ppid)
        assert int(status.get("VmRSS", "0 kB").split()[0]) == process.rss(host.clock.now) // KB
        assert host.fs.text(f"/proc/{process.pid}/cmdline").split("\0")[:-1] == list(process.argv)
        assert host.fs.realpath(f"/proc/{process.pid}/cwd") == host.fs.realpath(process.cwd)


def test_a_directory_goes_with_its_process(host, nginx):
    assert host.fs.stat(f"/proc/{nginx.pid}").kind is FileType.DIRECTORY
    host.processes.signal(nginx.pid, Signal.KILL)
    assert host.fs.find(f"/proc/{nginx.pid}") is None


def test_self_is_the_shell(host):
    assert host.fs.realpath("/proc/self") == f"/proc/{host.shell_pid}"


def test_a_deleted_file_can_be_emptied_through_its_descriptor(host, sh, nginx):
    log = host.fs.stat(ACCESS_LOG)
    link = f"/proc/{nginx.pid}/fd/{next(file.fd for file in nginx.files if file.inode == log.number)}"
    host.fs.remove(ACCESS_LOG)
    used = host.fs.bytes_used[log.volume]
    assert host.fs.stat(link, follow=False).target == f"{ACCESS_LOG} (deleted)"
    assert sh(f": > {link}").exit_code == 0
    assert host.fs.bytes_used[log.volume] == used - log.allocated


def test_a_copy_keeps_the_moment_at_which_it_was_made(host):
    then = host.fs.text("/proc/uptime")
    host.fs.copy("/proc/uptime", "/tmp/uptime")
    host.advance(60)
    assert host.fs.text("/tmp/uptime") == then != host.fs.text("/proc/uptime")


def test_the_environment_of_a_process_is_private(host, nginx):
    with pytest.raises(PermissionError):
        host.fs.read(f"/proc/{nginx.pid}/environ", host.accounts.users["nobody"])


@pytest.mark.parametrize("name", ["01", "-1", "1/ghost", "1/fd/99", "2/exe", "pressure/ghost", "mem"])
def test_other_names_do_not_exist(host, name):
    assert host.fs.find(f"/proc/{name}", follow=False) is None
