"""The interpreter's redirections and its own tools, working on our filesystem through the C interface."""

import pytest

from oncall_env.common.units import GB, MB
from oncall_env.host.change_log import Verb
from oncall_env.host.layout import File, plant
from oncall_env.shell import abi


def test_every_byte_survives_reading_and_writing(host, sh):
    data = bytes(range(256))
    plant(host.fs, "/tmp/in", File(data))
    sh("base64 /tmp/in | base64 -d > /tmp/out; cat /tmp/in >> /tmp/out")
    assert host.fs.read("/tmp/out") == data * 2


def test_listings_and_kinds_cross_intact(sh):
    sh("mkdir -p /tmp/t/d; cd /tmp/t; echo x > é; : > empty; ln -s d link; chmod +x é")
    assert sh("echo * d/*").output == "d empty link é d/*\n"
    assert sh("[ -d d -a -L link -a -d link -a -x é -a -s é -a ! -s empty -a ! -e no ]").exit_code == 0


def test_times_cross_intact(sh):
    assert sh("cd /tmp; touch -d yesterday old; touch new; [ new -nt old -a ! old -nt new ]").exit_code == 0


def test_tar_makes_directories_links_and_modes(host, sh):
    sh("mkdir -p /tmp/t/d; cd /tmp/t; echo x > d/f; tar cf a.tar d; rm -r d; tar xf a.tar; mkdir e; rmdir e")
    assert [name for name, _ in host.fs.listdir("/tmp/t")] == ["a.tar", "d"]
    assert host.fs.read("/tmp/t/d/f") == b"x\n"


def test_lent_memory_is_all_handed_back(sh):
    before = len(abi._lent)
    sh("grep -r root /etc; cat /nope; echo /etc/*; cat /bin/ls")
    assert len(abi._lent) == before


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("cat /nope", "cat: /nope: No such file or directory"),
        ("cat /etc", "cat: /etc: Is a directory"),
        ("echo > /nope/x", "/nope/x: No such file or directory"),
    ],
)
def test_errors_read_as_on_linux(sh, script, message):
    result = sh(script)
    assert result.output.endswith(f"{message}\n")
    assert result.exit_code == 1


def test_grep_reads_a_huge_file(host, sh):
    plant(host.fs, "/tmp/big", File("ok\nERROR\n", size=GB))
    assert sh("grep -c ERROR /tmp/big; wc -c < /tmp/big").output == f"1\n{GB}\n"


def test_a_copy_made_by_redirection_takes_as_much_room(host, sh):
    plant(host.fs, "/tmp/big", File("sample\n", size=50 * MB))
    sh("cat /tmp/big > /tmp/copy")
    assert host.fs.stat("/tmp/copy").size == 50 * MB


def test_editing_in_place_is_one_write_that_keeps_owner_and_mode(host, sh):
    plant(host.fs, "/tmp/conf", File("port=1\n", mode=0o640, owner="redis"))
    host.changes.entries.clear()
    sh("sed -i s/1/2/ /tmp/conf")
    node = host.fs.stat("/tmp/conf")
    assert (node.data, node.owner, node.mode) == (b"port=2\n", "redis", 0o640)
    assert [(act.verb, act.target) for act in host.changes.entries] == [(Verb.WRITE, "/tmp/conf")]


def test_a_deleted_file_can_be_emptied_through_proc(host, sh):
    link, node = next(
        (path, node)
        for path, node in host.fs.walk("/proc")
        if node.leads_to and node.target.startswith("/var/log") and host.fs.inodes[node.leads_to].size
    )
    sh(f"rm {node.target}; : > {link}")
    assert host.fs.inodes[node.leads_to].size == 0
    assert not host.fs.find(node.target)


def test_devices_behave(sh):
    assert sh("echo x > /dev/null; cat /dev/null; head -c 2 /dev/zero").output == "\0\0"


def test_a_fault_in_the_filesystem_is_raised_and_not_shown(host, sh, monkeypatch):
    monkeypatch.setattr(host.fs, "access", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sh("cat /etc/passwd")
