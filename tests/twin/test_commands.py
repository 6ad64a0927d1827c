"""Comparing everyday commands."""

import pytest

from oncall_env.cli import main
from oncall_env.evaluation.twin_check.commands import Answer, Compared, Line, known_differences, read_lines

MOST_KNOWN_DIFFERENCES = 7  # Lower it as they are mended, and never raise it.
TABLE = "Filesystem Size Used\n/dev/vda1 40G 12G\n/dev/vdb 60G 9G\n"


def test_the_known_differences_are_everyday_commands_and_no_more_than_before():
    everyday = {line.text for line in read_lines()}
    assert len(everyday) >= 300
    assert known_differences() <= everyday
    assert len(known_differences()) == MOST_KNOWN_DIFFERENCES


@pytest.mark.parametrize(
    ("is_exact", "simulated", "real", "difference"),
    [
        (True, ("a\n", 0), ("a\n", 0), None),
        (True, ("a\n", 0), ("a \n", 0), "other output"),
        (False, ("a\n", 0), ("a\n", 1), "exit status 0, and really 1"),
        (False, ("", 0), ("a\n", 0), "output on only one"),
        (False, (TABLE, 0), ("Filesystem Size Used\n/dev/loop0 121M 50M\n", 0), None),
        (False, (TABLE, 0), ("Size Used Filesystem\n121M 50M /dev/loop0\n", 0), "another shape"),
    ],
)
def test_what_counts_as_a_difference(is_exact, simulated, real, difference):
    assert Compared(Line("x", is_exact), Answer(*simulated), Answer(*real)).difference == difference


@pytest.mark.long
def test_a_new_difference_fails_the_check(image, tmp_path, capsys):
    (file := tmp_path / "lines").write_bytes(
        b"\xef\xbb\xbf= echo $APP\r\n\r\n# A title\r\n= cat /run/systemd/container\r\n"
    )
    assert main(["twin", "check", "--commands", str(file)]) == 1
    printed = capsys.readouterr().out
    assert "DIFFERS (exit status 1, and really 0): cat /run/systemd/container" in printed
    assert "1 of 2 commands are alike" in printed
