"""Triage of a person's own incident. It proposes commands, and runs none on a real machine.

It may use `http`, `evaluation` and all below them. It needs no torch, and starts no process.
"""


class CannotTriage(Exception):
    """The message says what to put right."""
