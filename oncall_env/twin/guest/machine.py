"""Launching a guest, and running scripts on it."""

import ctypes
import os
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from oncall_env.common.units import MB
from oncall_env.twin import TwinUnavailable
from oncall_env.twin.guest.cgroups import Cgroups
from oncall_env.twin.guest.image import FIRST_UID, SEARCH_PATH, UIDS, built_image

CHANGES_TO_USR = "/run/host/usr"  # in the guest: the files of /usr that are not the image's
_HERE = Path(__file__).parent
_LOGIN_SOCKET = "\0login"  # as in login.socket
_BOOT_SECONDS = 60
_MOST_OUTPUT = 64 * MB
_JOIN_CGROUPS = 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs"; shift; done; shift; exec "$@"'
_NAMESPACES = (
    "unshare",
    "--net",
    "--mount",
    "--ipc",
    "--uts",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)


class GuestLost(Exception):
    """The guest does not answer, or not as Debian does."""


class Hardware(NamedTuple):
    """Sizes are in bytes."""

    hostname: str
    address: str
    neighbours: Sequence[str]  # the addresses and networks around it, which the launcher plays
    root_size: int
    data_mount: str
    data_size: int
    data_inodes: int


class Guest:
    """A running machine. It ends at `close`, or with this process."""

    def __init__(self, hardware: Hardware) -> None:
        image, resources = built_image(), ExitStack()
        self._image = image
        self.close = weakref.finalize(self, resources.close)
        try:
            self.cgroups = Cgroups()
            resources.callback(self.cgroups.close)
            self._complaints = resources.enter_context(tempfile.TemporaryFile(dir=image.parent))  # noqa: SIM115
            self._launcher = resources.enter_context(self._launch(image, hardware))
            self.await_boot()
        except GuestLost as error:
            self._complaints.seek(0)
            why = self._complaints.read().decode(errors="replace").strip() or error
            self.close()
            raise TwinUnavailable(
                f"A guest did not start: {why}\nThe twin needs Linux 5.14 or later with user namespaces, "
                "loop devices and overlayfs. Most containers deny those, so run it in a virtual machine."
            ) from error
        except BaseException:
            self.close()
            raise

    def _launch(self, image: Path, hardware: Hardware) -> "subprocess.Popen[bytes]":
        with (
            tempfile.TemporaryFile(dir=image.parent) as root,
            tempfile.TemporaryFile(dir=image.parent) as data,
        ):
            root.truncate(hardware.root_size)
            data.truncate(hardware.data_size)
            environment = {
                "PATH": SEARCH_PATH,
                "IMAGE": image,
                "FILES": _HERE.parent / "files",
                "FIRST_UID": FIRST_UID,
                "UIDS": UIDS,
                "NAME": hardware.hostname,
                "ADDRESS": hardware.address,
                "NEIGHBOURS": " ".join(hardware.neighbours),
                "ROOT_FILE": root.fileno(),
                "DATA_FILE": data.fileno(),
                "DATA_MOUNT": hardware.data_mount,
                "DATA_INODES": hardware.data_inodes,
                "CHANGES_TO_USR": CHANGES_TO_USR,
            }
            script = ("sh", "-eu", _HERE / "launch.sh")
            return subprocess.Popen(
                ["sh", "-ec", _JOIN_CGROUPS, "sh", *self.cgroups.folders, "--", *_NAMESPACES, *script],
                stdin=subprocess.PIPE,
                stdout=self._complaints,
                stderr=self._complaints,
                env={name: str(value) for name, value in environment.items()},
                cwd="/",
                pass_fds=(root.fileno(), data.fileno()),
                start_new_session=True,
            )

    @property
    def init(self) -> int | None:
        """The real pid of its systemd, which is another after each boot."""
        return min(self.cgroups.pids("payload/init.scope"), default=None)

    def await_boot(self, earlier_init: int | None = None) -> None:
        """Wait until systemd has started all that it can. Raises GuestLost."""
        deadline = time.monotonic() + _BOOT_SECONDS
        while self._launcher.poll() is None and time.monotonic() < deadline:
            with suppress(GuestLost):
                if self.init != earlier_init:
                    state = self.run("systemctl is-system-running --wait", seconds=_BOOT_SECONDS)
                    if state.strip() in ("running", "degraded"):
                        return
            time.sleep(0.05)
        raise GuestLost("it did not boot")

    def reboot(self, *, at_once: bool = False) -> None:
        """`at_once`, no service is asked to stop first. Raises GuestLost."""
        init = self.init
        with suppress(GuestLost):
            self.run(f"systemctl reboot{' --force --force' * at_once}")
        self.await_boot(init)

    def in_the_image(self, path: str) -> Path | None:
        """Where the image has a path of /usr, unless the way is by a link, which could lead out of it."""
        original = self._image.resolve() / path.lstrip("/")
        return (
            original if original.parent.resolve() == original.parent and os.path.lexists(original) else None
        )

    def neighbours_socket(self, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
        """A new socket in the network around the guest, from which nothing else can be reached."""
        if self._launcher.poll() is not None:
            raise GuestLost("it has ended")
        return _socket_beside(self._launcher.pid, socket.AF_INET, kind)

    def log_in(self, script: str) -> socket.socket:
        """Start a script as root, and return what is joined to its input and output."""
        if (init := self.init) is None:
            raise GuestLost("it is not running")
        with ExitStack() as on_failure:
            try:
                login = on_failure.enter_context(_socket_beside(init, socket.AF_UNIX, socket.SOCK_STREAM))
                login.settimeout(10)
                login.connect(_LOGIN_SOCKET)
                login.sendall(f"{script}\0".encode(errors="surrogateescape"))
            except OSError as error:
                raise GuestLost(f"it takes no login: {error}") from error
            on_failure.pop_all()
        return login

    def read(self, script: str, stdin: bytes = b"", seconds: float = 60) -> bytes:
        """The output of a script, whatever its exit status. Raises GuestLost."""
        output, deadline = bytearray(), time.monotonic() + seconds
        # The mark tells a script that ended from one that was cut off.
        with self.log_in(f"(:\n{script}\n) 2> /dev/null; cat > /dev/null; printf 'END'") as login:
            try:
                login.sendall(stdin)
                login.shutdown(socket.SHUT_WR)
                while len(output) < _MOST_OUTPUT:
                    login.settimeout(max(0.001, deadline - time.monotonic()))
                    if not (chunk := login.recv(MB)):
                        break
                    output += chunk
            except OSError as error:
                raise GuestLost(f"it did not answer: {error}") from error
        if not output.endswith(b"END"):
            raise GuestLost("its answer was cut off")
        return bytes(output.removesuffix(b"END"))

    def run(self, script: str, stdin: bytes = b"", seconds: float = 60) -> str:
        """As `read`, for text."""
        return self.read(script, stdin, seconds).decode(errors="surrogateescape")

    def must(self, script: str, stdin: bytes = b"") -> str:
        """As `run`, for a script whose every command has to succeed."""
        output = self.run(f"exec 2>&1; set -e\n{script}\nprintf OK", stdin)
        if not output.endswith("OK"):
            raise GuestLost(f"a script failed on it: {output[-2000:]}")
        return output.removesuffix("OK")


def _socket_beside(pid: int, family: socket.AddressFamily, kind: socket.SocketKind) -> socket.socket:
    """A socket stays in the network namespace where it was made, so this thread visits that to make it."""
    with (
        Path(f"/proc/{pid}/ns/net").open("rb") as theirs,
        Path("/proc/thread-self/ns/net").open("rb") as ours,
    ):
        if os.path.sameopenfile(theirs.fileno(), ours.fileno()):
            raise ProcessLookupError("the guest has no network of its own")
        try:
            _enter(theirs.fileno())
            return socket.socket(family, kind)
        finally:
            _enter(ours.fileno())


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):  # `os` has this from Python 3.12
        raise OSError(ctypes.get_errno(), "setns failed")
