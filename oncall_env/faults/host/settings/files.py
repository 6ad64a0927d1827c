"""A program's sheet, as a fault reads it from a host and puts it back."""

from dataclasses import replace

from oncall_env.faults.host.settings.sheets import PostgresSheet, RedisSheet, ServiceSheet, Sheet
from oncall_env.host.machine import Host
from oncall_env.host.programs.postgres import config as postgres_config
from oncall_env.host.programs.postgres.values import SETTINGS
from oncall_env.host.programs.redis import Redis
from oncall_env.host.programs.redis import config as redis_config
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.releases import restart
from oncall_env.host.signals import Signal
from oncall_env.host.site import Role


def sheet_of(host: Host, role: Role) -> Sheet:
    """Of a program that accepts its settings."""
    path = host.site[role].config
    if role is Role.DATABASE:
        return PostgresSheet({each: host.fs.text(each) for each in postgres_config.load(host.fs, path).files})
    if role is Role.CACHE:
        return RedisSheet({each: host.fs.text(each) for each in redis_config.load(host.fs, path).files})
    return ServiceSheet({path: host.fs.text(path)}, form_of(host.site[role]))


def store(host: Host, old: Sheet, new: Sheet) -> None:
    for path, text in new.texts.items():
        if text != old.texts.get(path):
            host.fs.write(path, text.encode())


def take_up(host: Host, role: Role, sheet: Sheet, key: str) -> None:
    """Without a restart where the program can, so that what it has measured is still there."""
    process, value = host.systemd.main_process(host.site[role].unit), sheet.meaning(key)
    is_sound = value is not None and all(name in sheet.known_keys for name in sheet.values)
    if process and is_sound and role is Role.DATABASE and SETTINGS[key].context != "postmaster":
        host.processes.signal(process.pid, Signal.HUP)
    elif process and is_sound and isinstance(cache := process.program, Redis) and key.startswith("maxmemory"):
        host.processes.update(process.pid, program=replace(cache, overrides={key: str(value)}))
    else:
        restart(host, role)
