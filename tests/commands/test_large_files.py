import gzip
import posixpath

import pytest

from oncall_env.common.units import MB
from oncall_env.host.inodes import Volume
from oncall_env.host.layout import File, plant

SAMPLE = b"one 1\ntwo 2\n"
SIZE = 120 * MB


@pytest.fixture(autouse=True)
def files(host, sh):
    big = File(SAMPLE, size=SIZE, mode=0o640, owner="redis", mtime=1_700_000_000)
    plant(host.fs, "/tmp/w", {"big": big, "d": {"a": "alpha\n", "b.log": "beta\n"}})
    host.fs.add_volume(Volume("small", "/dev/vdz1", "ext4", "/mnt/small", 100 * MB, 100))
    sh("cd /tmp/w")


@pytest.mark.parametrize(
    ("producer", "size"),
    [
        ("cat big", SIZE),
        ("cat < big", SIZE),
        ("cat big | tee /dev/null", SIZE),
        ("grep -c . big; cat big", SIZE),
        ("tail -c 1G big", SIZE),
        ("tail -c 1M big", MB),
        ("head -c 1M big", MB),
        ("cat big | head -c 5000", 5000),
        ("tail -n 100 big", len(SAMPLE)),
        ("tail -n 100 < big", len(SAMPLE)),
        ("head -n 100 big", len(SAMPLE)),
        ("sudo head -n 100 big", len(SAMPLE)),
        ("cat big | tail -n 100", len(SAMPLE)),
        ("cat big > copy; head -100 big", len(SAMPLE)),
        ("grep -E 'one|two' big", len(SAMPLE)),
        ("sed -n '1,100p;100q' big", len(SAMPLE)),
        ("{ awk 'NR < 100' big; }", len(SAMPLE)),
        ("gzip -c big | zcat | head -n 100", len(SAMPLE)),
        ("tail -n 2000 big | gzip | zcat", len(SAMPLE)),
    ],
)
def test_only_a_whole_copy_has_the_whole_size(host, sh, producer, size):
    sh(f'{producer} > f; to=g; {producer} >> "$to"')
    assert [(node.data, node.size) for node in map(host.fs.stat, ("/tmp/w/f", "/tmp/w/g"))] == [
        (SAMPLE, size)
    ] * 2
    assert sh(f"{producer} | wc -c").output.split()[-1] == str(size)


@pytest.mark.parametrize("path", ["big", "/var/log/nginx/access.log"])
def test_every_way_to_count_lines_agrees(host, sh, path):
    counters = [
        "wc -l < F",
        "cat F | wc -l",
        "grep -c . F",
        "grep . F | wc -l",
        "sed -n '$=' F",
        "awk 'END {print NR}' F",
        "gzip -c F | zcat | wc -l",
        "sort F | uniq -c | awk '{n += $1} END {print n}'",
    ]
    counts = sh("; ".join(counters).replace(" F", f" {path}")).output.split()
    assert counts == [str(host.fs.read(posixpath.join("/tmp/w", path)).count(b"\n"))] * len(counters)


def test_every_way_to_measure_a_file_agrees(sh):
    script = "wc -c < big; cat big | wc -c; stat -c %s big; ls -l big | cut -d' ' -f5; du -b big | cut -f1"
    assert sh(script).output.split() == [str(SIZE)] * 5


def test_an_archive_needs_room_for_its_members(host, sh):
    result = sh("tar cf /mnt/small/x.tar --remove-files big")
    assert result.output.startswith("tar: /mnt/small/x.tar: Cannot write: No space left on device\n")
    assert result.exit_code == 2
    assert host.fs.find("/tmp/w/big")
    assert not host.fs.read("/mnt/small/x.tar")


@pytest.mark.parametrize(
    ("script", "compressed"),
    [
        ("tar cf x big", False),
        ("tar -cf - big > x", False),
        ("tar czf x big", True),
        ("tar c big | gzip > x", True),
    ],
)
def test_an_archive_gives_back_what_went_in(host, sh, script, compressed):
    sh(script)
    archive = host.fs.stat("/tmp/w/x")
    assert SAMPLE in (gzip.decompress(archive.data) if compressed else archive.data)
    assert archive.size // MB == (10 if compressed else 120)
    assert sh("tar tvf x").output == f"-rw-r----- redis/redis {SIZE} 2023-11-14 22:13 big\n"
    assert sh("tar xf x -C d; stat -c '%s %U %a' d/big").output == f"{SIZE} redis 640\n"
    assert "No space left on device" in sh("tar xf x -C /mnt/small").output


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("tar cf x --exclude='*.log' d; tar tf x", "d/\nd/a\n"),
        ("tar cf x /tmp/w/d/a; tar tf x", "tar: Removing leading `/' from member names\ntmp/w/d/a\n"),
        ("tar cf x -C d .; mkdir e; tar xf x -C e; ls e", "a\nb.log\n"),
        ("tar czf x d; tar xzf x --strip-components=1 d/a; cat a; tar xOf x d/b.log", "alpha\nbeta\n"),
        ("find d -name a | tar cf x -T - --remove-files; ls d", "b.log\n"),
        ("tar c d | tar t", "d/\nd/a\nd/b.log\n"),
        ("tar cJf x d", "tar: unsupported option '-J'\n"),
        ("tar tf d/a 2>&1 | head -1", "tar: This does not look like a tar archive\n"),
    ],
)
def test_tar_prints_what_the_real_tool_does(sh, script, output):
    assert sh(script).output == output
