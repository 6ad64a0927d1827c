import errno

import pytest

from oncall_env.common.units import MB
from oncall_env.host.accounts import NOBODY
from oncall_env.host.change_log import ChangeLog
from oncall_env.host.clock import Clock
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import BLOCK, Volume


@pytest.fixture
def fs():
    fs = Filesystem(Clock(0), ChangeLog())
    fs.add_volume(Volume("root", "/dev/vda1", "ext4", "/", 100 * MB, 100))
    fs.add_volume(Volume("data", "/dev/vdb1", "ext4", "/data", 10 * MB, 3))
    fs.write("/log", b"sample\n", size=50 * MB)
    return fs


def test_a_deleted_file_keeps_its_space_while_it_is_open(fs):
    number, used = fs.stat("/log").number, fs.bytes_used["root"]
    fs.hold(number)
    fs.remove("/log")
    assert fs.bytes_used["root"] == used
    fs.release(number)
    assert fs.bytes_used["root"] == used - 50 * MB


def test_only_root_may_use_the_reserve(fs):
    fs.write("/data/f", b"", size=fs.available("data"))
    fs.retag("/data/f", mode=0o666)
    with fs.acting_as(NOBODY), pytest.raises(OSError, match="No space"):
        fs.append("/data/f", b"x", size=BLOCK)
    fs.append("/data/f", b"x", size=BLOCK)


def test_dot_dot_is_the_parent_of_where_a_link_leads(fs):
    fs.mkdir("/a/b", parents=True)
    fs.symlink("a/b", "/link")
    assert fs.realpath("/link/..") == "/a"


@pytest.mark.parametrize(
    ("act", "code"),
    [
        (lambda fs: fs.rename("/log", "/data/log"), errno.EXDEV),
        (lambda fs: fs.copy("/log", "/data/log"), errno.ENOSPC),
        (lambda fs: [fs.write(f"/data/{name}", b"") for name in "abc"], errno.ENOSPC),
        (lambda fs: fs.remove("/data"), errno.EBUSY),
        (lambda fs: fs.read("/log/x"), errno.ENOTDIR),
        (lambda fs: (fs.symlink("loop", "/loop"), fs.read("/loop")), errno.ELOOP),
        (lambda fs: fs.open_for_writing("/new", NOBODY), errno.EACCES),
        (lambda fs: fs.mkdir("/a" * 70, parents=True), errno.ENAMETOOLONG),
    ],
)
def test_failures_carry_the_errno_of_linux(fs, act, code):
    with pytest.raises(OSError) as failure:
        act(fs)
    assert failure.value.errno == code


def test_a_file_is_edited_for_as_long_as_it_holds_the_operators_bytes(fs):
    with fs.changes.paused:
        fs.append("/log", b"more\n")
    assert fs.stat("/log").edited
    fs.truncate("/log", 0)
    assert not fs.stat("/log").edited


def test_a_fork_shares_nothing_that_changes(fs):
    fs.fork(Clock(0), ChangeLog()).remove("/log")
    assert fs.read("/log") == b"sample\n"
