"""Large files that must be kept."""

import posixpath

from oncall_env.common.rng import Draw, stream, words
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR, MINUTE
from oncall_env.host.inodes import Deferred
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.provision import statements
from oncall_env.host.provision.adhoc import draw_inode, draw_job_name, log_of
from oncall_env.host.provision.image import ROOT_VOLUME
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role

HELD_LOGS = words(
    "audit.log transactions.log consent.log access-trail.log", "custody.log disclosures.log signing.log"
)
DUMP_FOLDERS = words("backups dumps snapshots", "archive restore-points")


def _records(seed: int, name: str, end: int) -> str:
    rng = stream(seed, name)
    return "".join(
        f"{format_time(end - 47 * age, '%Y-%m-%dT%H:%M:%SZ')} record={rng.getrandbits(48):012x} "
        f"account={rng.randrange(10_000, 99_999)} retention=legal-hold copies=1\n"
        for age in range(24, -1, -1)
    )


def add_precious_files(host: Host, draw: Draw, now: int) -> list[str]:
    """On each disk, a file about as large as the free space, so that size and age prove nothing."""
    site, fs, written = host.site, host.fs, now - draw.randrange(5 * MINUTE)

    def share(volume: str, low: float, high: float) -> int:
        return int(fs.available(volume) * draw.uniform(low, high))

    def held_log(directory: str, volume: str) -> tuple[str, File]:
        path, owner = f"{directory}/{draw.pick(HELD_LOGS)}", site[Role.APP].user
        if (
            volume == DATA_VOLUME and not site.plain
        ):  # what a job has left, so that no folder is safe to clear
            path, owner = log_of(host, draw_job_name(draw)), draw.choice(site.teams)
        text = Deferred(_records, host.seed, path, written)
        return path, File(text, share(volume, 0.40, 0.60), 0o640, owner, "adm", written)

    dump = (
        f"{site.data_mount}/{draw.pick(DUMP_FOLDERS)}/{site.resource}-{format_time(now - DAY, '%Y%m%d')}.dump"
    )
    backup = File(
        f"PGDMP\1\16\0{draw.token(32)}", share(DATA_VOLUME, 0.10, 0.25), 0o600, "postgres", mtime=now - DAY
    )
    plant(fs, dump, backup)
    held = dict(
        [
            held_log(posixpath.dirname(site[Role.APP].log), ROOT_VOLUME),
            held_log(f"{site.data_mount}/records", DATA_VOLUME),
        ]
    )
    for path, file in held.items():
        with fs.numbered_from(draw_inode(draw)):
            plant(fs, path, file)
    logins = {f"{site.sessions}/{session_name(draw)}": now - draw.randrange(HOUR) for _ in range(3)}
    for path, time in logins.items():
        plant(fs, path, session_file(host, path, time))
    return [*logins, dump, *held]


def session_name(draw: Draw) -> str:
    """A drawn name for a file in the application's directory of sessions."""
    return f"sess_{draw.token(12)}"


def session_file(host: Host, name: str, time: int) -> File:
    """The file to plant for the session `name`, owned by the application and written at `time`."""
    return File(f'{{"id":"{name[-12:]}"}}\n', mode=0o600, owner=host.site[Role.APP].user, mtime=time)


def declare_files(host: Host, draw: Draw) -> None:
    """Where the notes do not list them. Services' logs are spoken of too, so a mention proves nothing."""
    site = host.site
    kept = [path for path in site.precious if not path.startswith((site.data_directory, site.sessions))]
    for path in [*kept, *(service.log for service in site.own.values() if draw.random() < 0.7)]:
        folders = [posixpath.dirname(path)]
        statements.declare(host, draw, path, statements.Kind.FILE, keep=path in kept, folders=folders)
