"""The twin: a host's incident on real Debian, under systemd in namespaces.

`guest/` builds and contains the machine. The rest stages an incident on it, and reads its verdict.
"""


class TwinUnavailable(Exception):
    """This machine cannot run a guest now. The message has the remedy."""


class NoRoom(TwinUnavailable):
    """As many guests are running as may."""


class NotOnTwin(Exception):
    """The incident cannot be shown on a guest. The message says why."""
