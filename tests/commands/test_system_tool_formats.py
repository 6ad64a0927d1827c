"""Our process, socket and disk tools against captures of the real ones, both read by jc."""

import jc
import pytest

# A command, jc's parser, the capture, and the keys that only the capture's older tool or busier host has.
CAPTURES = [
    ("ps axu", "ps", "ps-axu.out", ""),
    ("ps -ef", "ps", "ps-ef.out", ""),
    ("free", "free", "free.out", ""),
    ("free -h", "free", "free-h.out", ""),
    ("top -b -n1", "top", "top-b-n1.out", ""),
    ("uptime", "uptime", "uptime.out", ""),
    ("w", "w", "w.out", ""),
    ("vmstat", "vmstat", "vmstat.out", ""),
    ("iostat -x", "iostat", "iostat-x.out", "svctm"),
    ("ss -tulpen", "ss", "ss-sudo-tulpen.out", "interface"),
    ("netstat -tlnp", "netstat", "netstat-sudo-lnp.out", "flags inode path refcnt type"),
    ("lsof", "lsof", "lsof.out", "tid"),
    ("mount", "mount", "mount.out", ""),
    ("lsblk", "lsblk", "lsblk.out", "mountpoint"),
]


def types_by_key(parsed):
    types = {}
    for record in parsed if isinstance(parsed, list) else [parsed]:
        for key, value in record.items():
            types.setdefault(key, set()).update([] if value is None else [type(value)])
        types |= {f"process.{key}": kinds for key, kinds in types_by_key(record.get("processes", [])).items()}
    return types


@pytest.mark.parametrize(("line", "parser", "capture", "absent"), CAPTURES)
def test_columns_are_those_of_the_real_tool(sh, reference_data, line, parser, capture, absent):
    real = types_by_key(jc.parse(parser, (reference_data / "tool-output" / capture).read_text(), quiet=True))
    ours = types_by_key(jc.parse(parser, sh(line).output, quiet=True))
    assert real.keys() - ours.keys() == set(absent.split())
    assert {key for key in real.keys() & ours.keys() if real[key] and not ours[key] <= real[key]} == set()


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("ps -eZ", "-Z"),
        ("top -S", "-S"),
        ("pkill -z sshd", "-z"),
        ("killall -i sshd", "-i"),
        ("ss -K", "-K"),
        ("lsof -K", "-K"),
        ("fuser -i /", "-i"),
        ("mount --bind /srv /mnt", "--bind"),
        ("mount -o remount,noexec /", "noexec"),
    ],
)
def test_a_missing_option_is_refused_by_name_and_changes_nothing(host, sh, line, option):
    before = list(host.changes.entries)
    result = sh(line)
    assert f"'{option}'" in result.output
    assert result.exit_code
    assert host.changes.entries == before
