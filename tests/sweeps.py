"""Tests that try a few cases in `make test`, and many in `make test-long`."""

import pytest


def sweep(name, few, many):
    """Runs a test with its argument `name` set to `few`, and as a long test with it set to `many`."""
    values = [pytest.param(few, id="few"), pytest.param(many, id="many", marks=pytest.mark.long)]
    return pytest.mark.parametrize(name, values)


def sampled(cases, stride):
    """Cases of one argument for `parametrize`, of which all but one in every `stride` are long tests."""
    return [pytest.param(case, marks=pytest.mark.long if n % stride else ()) for n, case in enumerate(cases)]
