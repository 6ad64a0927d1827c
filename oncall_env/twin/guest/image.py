"""The Debian 12 installation that every guest starts from. It is built once, and never written again."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from oncall_env.common.settings import TwinSettings
from oncall_env.twin import TwinUnavailable

# The guest's uid 0 is this one on the real machine. systemd keeps the range for containers.
FIRST_UID, UIDS = 0x6F00_0000, 65_536
_PACKAGES = (
    # The stack
    "systemd systemd-sysv systemd-timesyncd dbus nginx nodejs npm node-pg postgresql redis-server cron "
    "logrotate rsyslog openssh-server iptables iptables-persistent prometheus-node-exporter ca-certificates "
    "haproxy gunicorn python3-venv python3-pip python3-psycopg2 python3-redis python3-dotenv "
    # An operator's tools
    "sudo procps psmisc lsof iproute2 net-tools iputils-ping bind9-dnsutils bind9-host netcat-openbsd curl "
    "wget openssl jq sysstat tree file bc xxd patch bsdextrautils uuid-runtime gawk less binutils git socat"
)
_PROVISIONING = Path(__file__).with_name("provision.sh")
_TOOLS = {
    "systemd-nspawn": "systemd-container",
    "mke2fs": "e2fsprogs",
    "ip": "iproute2",
    "unshare": "util-linux",
    "mount": "mount",
}
_DEFAULT_MIRROR = "http://deb.debian.org/debian"
_STEP = re.compile(r"Get:\d+ \S+ \S+/main \S+ \S+ \S+ \S+ \[|Unpacking |Setting up ")
_ANNOUNCED = re.compile(r"\d+ upgraded, (\d+) newly installed")
_FEWEST_STEPS = 1800  # apt announces its packages in two rounds

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _location() -> Path:
    """It is named for its recipe, so that a release with another one builds anew."""
    recipe = hashlib.sha256(_PACKAGES.encode() + _PROVISIONING.read_bytes()).hexdigest()[:12]
    return TwinSettings().twin_home.absolute() / f"debian-12-{recipe}"


def _require(tools: dict[str, str]) -> None:
    if sys.platform != "linux":
        raise TwinUnavailable("The twin needs Linux. Run it in a Linux virtual machine, or leave --twin out.")
    if os.geteuid():
        raise TwinUnavailable("The twin needs root, for its namespaces and volumes. Run it with sudo.")
    if missing := [package for tool, package in tools.items() if not shutil.which(tool, path=SEARCH_PATH)]:
        raise TwinUnavailable(f"The twin needs more programs. Run: apt-get install {' '.join(missing)}")


def built_image() -> Path:
    """Raises TwinUnavailable where this machine cannot start a guest from it."""
    _require(_TOOLS)
    if not (image := _location()).is_dir():
        raise TwinUnavailable("The twin's image has not been built. Run: oncall-env twin build")
    return image


def build(mirror: str | None = None, on_progress: Callable[[int, int], None] = lambda *_: None) -> Path:
    """Build the image, unless it is there. `on_progress` hears how many steps are done, and of how many."""
    _require({"mmdebstrap": "mmdebstrap", **_TOOLS})
    image = _location()
    image.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(image.parent / "build.lock"):
        if not image.is_dir():
            draft = image.parent / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(0o700)
            _install(draft, mirror or _own_mirror(), on_progress)
            _shift_owners(draft)
            for part, path in (("usr", "usr"), ("data", "var/lib/postgresql/data")):
                (draft / "root" / path).rename(draft / part)
            draft.rename(image)
    return image


def _apt(*command: str) -> list[str]:
    if not shutil.which(command[0]):
        return []
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()


def _own_mirror() -> str:
    listed = _apt("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    return listed[0] if listed else _DEFAULT_MIRROR


def _install(draft: Path, mirror: str, on_progress: Callable[[int, int], None]) -> None:
    proxies = _apt("apt-config", "dump", "--no-empty", "Acquire::http::Proxy", "Acquire::https::Proxy")
    command = [
        # So that its mounts end with it, however it ends.
        *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
        *("mmdebstrap", "--verbose", "--mode=root", "--variant=important", "--dpkgopt=force-unsafe-io"),
        *(f"--aptopt={proxy}" for proxy in proxies),
        f"--include={_PACKAGES}",
        *("bookworm", str(draft / "root"), mirror),
    ]
    environment = os.environ | {"PATH": SEARCH_PATH, "LC_ALL": "C.UTF-8"}
    last_lines, done, total = deque[str](maxlen=12), 0, 0
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=environment,
    ) as process:
        assert process.stdout
        for line in process.stdout:
            last_lines.append(line)
            done += bool(_STEP.match(line))
            total += 3 * int(announced[1]) if (announced := _ANNOUNCED.match(line)) else 0
            on_progress(done, max(done, total, _FEWEST_STEPS))
    if process.returncode:
        raise TwinUnavailable(
            f"{''.join(last_lines)}mmdebstrap could not install Debian 12. Another --mirror may help."
        )
    provisioning = subprocess.run(
        ["chroot", draft / "root", "sh", "-eu"],
        input=_PROVISIONING.read_text(),
        capture_output=True,
        text=True,
        env={"PATH": SEARCH_PATH},
        check=False,
    )
    if provisioning.returncode:
        raise TwinUnavailable(f"The image could not be set up: {provisioning.stderr}")


def _shift_owners(draft: Path) -> None:
    for folder, folders, files in os.walk(draft):
        for path in (Path(folder, name) for name in [*folders, *files]):
            if (status := path.lstat()).st_uid < UIDS:  # or it is a hard link that has been met
                os.lchown(path, FIRST_UID + status.st_uid, FIRST_UID + status.st_gid)
                if not path.is_symlink():
                    path.chmod(status.st_mode)  # chown clears the set-id bits
