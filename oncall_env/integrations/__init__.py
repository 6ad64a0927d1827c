"""`TextEnv` for other stacks: Gymnasium, Inspect, verifiers and MCP. Each needs the extra of its name.

It may use `evaluation` and all below it.
"""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of an extra's library, so that its absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        project = "./distributions/core" if extra == "verifiers" else "."
        advice = f"{error.name} is missing. In the checkout, run: pip install '{project}[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None
