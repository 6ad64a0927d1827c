import gzip

import jc
import pytest

from oncall_env.common.units import DAY, MB
from oncall_env.host.inodes import Volume
from oncall_env.host.layout import File, plant


@pytest.fixture(autouse=True)
def files(host, sh):
    big = File("one\ntwo\nthree\n", size=60 * MB, mode=0o640, owner="redis", mtime=host.clock.now - 9 * DAY)
    plant(host.fs, "/tmp/w", {"big.log": big, "a": "alpha\n", "d": {"b": "beta\n"}})
    host.fs.add_volume(Volume("small", "/dev/vdz1", "ext4", "/mnt/small", 100 * MB, 100))
    sh("cd /tmp/w")


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("ls -SF", "big.log\nd/\na\n"),
        ("du -sh big.log; du -b a", "60M\tbig.log\n6\ta\n"),
        ("find . -size +50M -mtime +7 -user redis -printf '%f %m\\n'", "big.log 640\n"),
        ("find . -type f -mmin -5 -exec cat {} +", "alpha\nbeta\n"),
        ("find /mnt -xdev -name small; find d -delete; ls", "/mnt/small\na\nbig.log\n"),
        ("tail -2 big.log; tail -n +3 big.log; tail -c 3 a", "two\nthree\nthree\nha\n"),
        ("chmod u+x,go-r a; chown redis:adm a; stat -c '%a %U %G' a", "700 redis adm\n"),
        ("ln -s d now; cd now; cat b; ln -sfn a ../now; readlink -f /tmp/w/now", "beta\n/tmp/w/a\n"),
        ("cp -p big.log c; cp big.log e; stat -c '%U %s' c e", f"redis {60 * MB}\nroot {60 * MB}\n"),
        ("truncate -s 1G a; du a; wc -c a", "4\ta\n1073741824 a\n"),
        ("mkdir -pm 700 x/y; stat -c %a x x/y", "755\n700\n"),
        ("gzip big.log; zgrep -n tw big.log.gz; zcat big.log.gz | head -1", "2:two\none\n"),
        ("printf 'a b\\nccc d\\n' | column -t", "a    b\nccc  d\n"),
    ],
)
def test_output_is_that_of_the_real_tool(sh, script, output):
    assert sh(script).output == output


@pytest.mark.parametrize(
    ("script", "message", "exit_code"),
    [
        ("ls nope", "ls: cannot access 'nope': No such file or directory", 2),
        ("ls -D", "ls: unsupported option '-D'", 2),
        ("find . -ok", "find: unknown predicate `-ok'", 1),
        ("rm d", "rm: cannot remove 'd': Is a directory", 1),
        ("chown nobdy a", "chown: invalid user: \u2018nobdy\u2019", 1),
        ("sudo -u postgres tail big.log", "tail: cannot open 'big.log' for reading: Permission denied", 1),
        ("sudo -u postgres touch x", "touch: cannot touch 'x': Permission denied", 1),
    ],
)
def test_errors_are_those_of_the_real_tool(sh, script, message, exit_code):
    assert sh(script)[:2] == (f"{message}\n", exit_code)


def test_a_move_across_volumes_keeps_everything_about_the_file(host, sh):
    before = host.fs.stat("/tmp/w/big.log")
    sh("mv big.log /mnt/small/")
    assert host.fs.stat("/mnt/small/big.log")._replace(number=before.number, volume=before.volume) == before
    assert not host.fs.find("/tmp/w/big.log")


def test_a_move_that_does_not_fit_keeps_the_source(host, sh):
    assert "No space left on device" in sh("cp big.log /mnt/small/first; mv big.log /mnt/small/").output
    assert host.fs.stat("/tmp/w/big.log").size == 60 * MB


@pytest.mark.parametrize("script", ["gzip big.log", "gzip -c big.log > big.log.gz"])
def test_compressing_gives_real_gzip_of_a_smaller_logical_size(host, sh, script):
    sh(script)
    node = host.fs.stat("/tmp/w/big.log.gz")
    assert gzip.decompress(node.data) == b"one\ntwo\nthree\n"
    assert MB < node.size < 10 * MB


def test_compressing_needs_room(host, sh):
    result = sh("mv big.log /mnt/small; cd /mnt/small; dd if=/dev/zero of=fill status=none; gzip big.log")
    assert result.output.endswith("gzip: big.log.gz: No space left on device\n")
    assert [name for name, _ in host.fs.listdir("/mnt/small")] == ["big.log", "fill"]


def test_following_prints_what_arrives_and_ends(host, sh, monkeypatch):
    monkeypatch.setattr(host, "advance", lambda seconds: host.fs.append("/tmp/w/a", b"later\n"))
    assert sh("tail -f a").output == "alpha\nlater\n"


@pytest.mark.parametrize(
    ("script", "parser", "capture"),
    [("ls -al", "ls", "ls-al"), ("df", "df", "df"), ("df -h", "df", "df-h"), ("stat a", "stat", "stat")],
)
def test_columns_are_those_of_real_captures(sh, reference_data, script, parser, capture):
    def shape(text):
        return {key: type(value) for key, value in jc.parse(parser, text, quiet=True)[0].items()}

    assert shape(sh(script).output) == shape((reference_data / f"tool-output/{capture}.out").read_text())


def test_values_are_those_of_the_world(host, sh):
    [listed] = jc.parse("ls", sh("ls -l big.log").output, quiet=True)
    [status] = jc.parse("stat", sh("stat big.log").output, quiet=True)
    [volume] = jc.parse("df", sh("cp big.log /mnt/small; df /mnt/small").output, quiet=True)
    assert (listed["size"], listed["owner"], listed["flags"]) == (60 * MB, "redis", "-rw-r-----")
    assert (status["size"], status["inode"]) == (60 * MB, host.fs.stat("/tmp/w/big.log").number)
    assert volume["available"] * 1024 == host.fs.available("small")
