"""Installing the services: volumes, configuration, units and secrets."""

import posixpath

from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY, GB, KB, MB
from oncall_env.host.fstab import uuid_of
from oncall_env.host.inodes import Volume
from oncall_env.host.layout import Directory, File, Layout, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres
from oncall_env.host.programs.postgres import wal
from oncall_env.host.programs.postgres.config import AUTO_FILE
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.provision import (
    backups,
    company_servers,
    own_services,
    secret_store,
    servers,
    surroundings,
)
from oncall_env.host.provision.image import INSTALLED, ROOT_VOLUME
from oncall_env.host.site import Role

DATA_VOLUME = "data"
_USUAL_DISK = "/dev/vdb"
_BYTES_PER_INODE = 64 * MB  # the data volume was formatted for a few large files


def install(host: Host, draw: Draw, noise: int) -> None:
    configured = host.clock.now - draw.randrange(DAY, 9 * DAY)
    secret_store.install(host, draw, configured)
    company_servers.place(host, draw)
    site, fs = host.site, host.fs
    fs.volumes[ROOT_VOLUME] = fs.volumes[ROOT_VOLUME]._replace(size=draw.choice([20, 30, 40, 50]) * 1003 * MB)
    for name, share in (("dev", 2), ("shm", 2), ("run", 10)):
        fs.volumes[name] = fs.volumes[name]._replace(size=host.hardware.memory // share // MB * MB)
    size = draw.choice([40, 50, 60, 80]) * 1003 * MB
    device = _USUAL_DISK if site.plain else f"/dev/vd{draw.choice('bcdef')}"
    fs.rename(_USUAL_DISK, device)
    fs.add_volume(Volume(DATA_VOLUME, device, "ext4", site.data_mount, size, size // _BYTES_PER_INODE))
    files = (
        _system(host, draw)
        | _database(host, draw, noise)
        | servers.redis_files(host, Draw(host.seed, draw.split), noise)
    )
    files |= company_servers.files(host, draw)
    files |= surroundings.files(host, draw)
    for role in site.own:
        files |= own_services.files(host, role, draw, noise, configured)
    for path, layout in files.items():
        plant(fs, path, layout, mtime=max(INSTALLED, configured - 20 * DAY))
    backups.install(host, draw)
    for path, layout in proxy_of(site).site_files(host, draw).items():
        plant(fs, path, layout, mtime=max(INSTALLED, configured - 20 * DAY))


def database_files(host: Host) -> list[str]:
    names = [
        postgres.VERSION_FILE,
        postgres.CONTROL_FILE,
        postgres.ROLES_FILE,
        wal.redo_file(host),
        *postgres.TABLES,
    ]
    return [f"{host.site.data_directory}/{name}" for name in names]


def _system(host: Host, draw: Draw) -> dict[str, Layout]:
    name, site = host.hostname, host.site
    disk = host.fs.volumes[DATA_VOLUME]
    source = disk.source if site.plain else draw.choice([disk.source, f"UUID={uuid_of(host, disk)}"])
    options = "defaults" if site.plain else draw.choice(["defaults", "defaults,nofail"])
    homes = [user for user in host.accounts.users.values() if user.home.startswith("/home/")]
    return {
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1\tlocalhost\n{host.hardware.address}\t{name} {site.domain}\n",
        "/etc/passwd": host.accounts.passwd_file(),
        "/etc/group": host.accounts.group_file(),
        "/etc/fstab": (
            "/dev/vda1\t/\text4\terrors=remount-ro\t0\t1\n"
            f"{source}\t{site.data_mount}\text4\t{options}\t0\t2\n"
        ),
        "/etc/motd": (
            f"{name} serves {site.domain} (production).\n"
            f"Read {site.handover} before you stop{'' if site.plain else ', change'} or delete anything.\n"
        ),
        **{
            user.home: Directory({}, owner=user.name)
            for user in homes
            if not site.app_root.startswith(user.home)
        },
    }


def _database(host: Host, draw: Draw, noise: int) -> dict[str, Layout]:
    site = host.site
    login, (configs, altered) = site.credentials[Role.DATABASE], servers.postgres_files(host, noise)

    def pages(name: str, size: int) -> File:
        return File(f"\0\0\0\0{name}{draw.token(16)}", size, 0o600, mtime=host.clock.now)

    tables = map(posixpath.basename, postgres.TABLES)
    roles = File(f"{login.user} {postgres.password_hash(login.user, login.secret)}\n", 8 * KB, 0o600)
    cluster: dict[str, Layout] = {
        postgres.VERSION_FILE: File("15\n", mode=0o600),
        "base": {"16384": {table: pages(table, GB - draw.randrange(3) * 211 * MB) for table in tables}},
        "global": {"pg_control": pages("control", 8 * KB), "1260": roles},
        "pg_wal": {posixpath.basename(wal.redo_file(host)): pages("wal", postgres.SEGMENT_SIZE)},
        postgres.SLOTS: {},
        AUTO_FILE: File(altered, mode=0o600),
    }
    return configs | {site.data_directory: Directory(cluster, 0o700, "postgres")}
