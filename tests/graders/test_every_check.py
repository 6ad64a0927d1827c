"""Turning off any one check of the graders' fails a test."""

import subprocess
import sys

import pytest

from tests.graders.mutations import ROOT

GRADER = """
def problems(number):
    if number < 0:
        yield "negative"
    if number % 2:
        yield "odd"
"""
ITS_TEST = """
from toy_grader import problems

def test_a_negative_number():
    assert "negative" in problems(-1)
    assert list(problems(-1))
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.long
def test_each_check_is_missed_when_it_is_off():
    result = python("-m", "tests.graders.mutations")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_check_that_fires_in_a_test_but_is_not_asserted_is_found(tmp_path):
    (tmp_path / "toy_grader.py").write_text(GRADER)
    (tmp_path / "test_toy.py").write_text(ITS_TEST)
    result = python(
        "-c",
        "import pathlib, sys; from tests.graders.mutations import main; sys.path.append(sys.argv[1]); "
        "sys.exit(main([pathlib.Path(sys.argv[1], 'toy_grader.py')], sys.argv[1:]))",
        str(tmp_path),
    )
    assert result.returncode == 1
    assert 'toy_grader.py:6: yield "odd"\n1 of 2 checks' in result.stdout
