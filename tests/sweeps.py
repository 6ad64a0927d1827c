"""Tests that try a few cases in `make test`, and many in `make test-long`."""

import pytest


def sweep(name, few, many):
    """Runs a test with its argument `name` set to `few`, and as a long test with it set to `many`."""
    values = [pytest.param(few, id="few"), pytest.param(many, id="many", marks=pytest.mark.long)]
    return pytest.mark.parametrize(name, values)


def long_unless(is_kept, *values, id=None):
    """One case for `parametrize`."""
    return pytest.param(*values, id=id, marks=() if is_kept else pytest.mark.long)
