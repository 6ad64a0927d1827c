"""Any operations through the C interface end in a result or an OS error, and leave the books in order."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncall_env.commands.basics.login import HostLogin
from oncall_env.shell import abi
from oncall_env.shell.bridge import Bridge
from oncall_env.shell.budget import Meter
from oncall_env.shell.command_run import CommandRun
from tests.fuzzing.strategies import seeded, words

PLACES = ("/tmp", "/tmp", "/tmp/a", "/", "/proc/1", "/proc/self/fd", "/dev", "/dev/tcp/localhost", "/run", "")
names = st.sampled_from(["a", "b", "..", "", "zero", "cwd", "1"])
paths = st.builds(
    lambda place, below: "/".join([place, *below]),
    st.sampled_from(PLACES),
    st.lists(names | names | words, max_size=2),
)
operations = st.one_of(
    st.tuples(st.sampled_from(["read_file", "stat", "read_dir", "exists", "read_link"]), paths),
    st.tuples(st.sampled_from(["write_file", "append_file"]), paths, st.binary(max_size=20)),
    st.tuples(st.sampled_from(["mkdir", "remove"]), paths, st.booleans()),
    st.tuples(st.sampled_from(["rename", "copy", "symlink"]), paths, paths),
    st.tuples(st.just("chmod"), paths, st.integers(0, 2**32 - 1)),
)


def unaccounted(fs):
    """The inodes and bytes that an installation uses beyond those that are simulated."""
    allocated = sum(node.allocated for node in fs.inodes.values())
    return sum(fs.inodes_used.values()) - len(fs.inodes), sum(fs.bytes_used.values()) - allocated


@pytest.mark.long
@seeded(3)
@given(st.lists(operations, min_size=3, max_size=20))
def test_any_operations_are_answered(host, steps):
    clone, lent = host.fork(), len(abi._lent)
    bridge = Bridge(clone.fs)
    bridge.line = CommandRun("", clone.fs, {}, (0, 0), None, HostLogin(clone), [])
    bridge.meter = Meter(lambda: None)
    files = abi.export(bridge)
    for name, *arguments in steps:
        with suppress(RuntimeError):  # which is how bashkit reports an OS error
            getattr(files, name)(*arguments)
            if name == "write_file" and clone.fs.stat(arguments[0]).edited:
                assert files.read_file(arguments[0]) == arguments[1]
        if bridge.line.fault:
            raise bridge.line.fault
    assert unaccounted(clone.fs) == unaccounted(host.fs)
    assert all(
        entry in clone.fs.inodes for node in clone.fs.inodes.values() for entry in node.entries.values()
    )
    assert len(abi._lent) == lent
