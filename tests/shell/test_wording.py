"""The interpreter's messages are reworded, and text that only looks like them is not."""

import pytest

from oncall_env.host.layout import plant

LOOKALIKES = [
    "db: io error: x",
    "md5sum: a: io error: No such file or directory",
    "foo: command not found. Retrying",
    "head: a: No such file or directory",
    "sort: /root/a: No such file or directory",
    "sed (bashkit) 0.1",
    "bashkit: started",
    "release virtual",
    "real 1.00\nuser 0.50\nsys 0.10",
    "real 0.00\nuser unavailable\nsys unavailable",
]
READERS = [
    "cat f",
    "tail f",
    "cat f | tail",
    "tail f | cat",
    "cat f >&2",
    "sudo cat f",
    "grep . f",
    'echo "$a"',
]


@pytest.mark.parametrize("text", LOOKALIKES)
def test_a_files_contents_come_out_as_they_are(host, sh, text):
    plant(host.fs, "/root/f", f"{text}\n")
    sh("a=$(cat f)")
    assert {reader: sh(reader).output for reader in READERS} == dict.fromkeys(READERS, f"{text}\n")
    assert sh(f"echo '{text}' > g; cat g; echo '{text}'").output == f"{text}\n" * 2


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("md5sum a", "md5sum: a: No such file or directory\n"),
        ("head a 2>&1 | cat", "head: cannot open 'a' for reading: No such file or directory\n"),
        ("sort a", "sort: cannot read: a: No such file or directory\n"),
        ("join a b", "bash: No such file or directory\n"),
        ("sed --version", "sed (GNU sed) 4.9\n"),
        ("time -p sleep 3", "real 3.00\nuser 0.00\nsys 0.00\n"),
    ],
)
def test_the_interpreters_own_messages_read_as_gnus(sh, script, output):
    assert sh(script).output == output
