"""kubectl's ways of failing."""


class KubectlError(Exception):
    """The message is printed as it stands, and kubectl exits with 1."""


class Interrupted(Exception):
    """The shell's `timeout` has ended a wait, so kubectl says nothing more."""


def error(message: str) -> KubectlError:
    """One that kubectl finds by itself."""
    return KubectlError(f"error: {message}")


def from_server(reason: str, message: str) -> KubectlError:
    return KubectlError(f"Error from server ({reason}): {message}")


class Invalid(Exception):
    """A field that the API server does not accept. The object's name is added where it is known."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"{path}: {why}")


def unmodelled(path: str) -> Invalid:
    return Invalid(path, "Forbidden: this cluster does not support changing this field")
