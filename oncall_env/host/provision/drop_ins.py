"""Naming a unit's drop-ins. Needed and faulty ones are named alike."""

from oncall_env.common.rng import Draw, words
from oncall_env.host.machine import Host
from oncall_env.host.unit_files import ADMIN_UNITS

_NAMES = words("baseline tuning override limits site hardening", "policy local")


def keys_in(text: str) -> set[str]:
    """Each variable of `Environment` is a key by itself."""
    return {line.rpartition("=")[0] for line in text.splitlines() if "=" in line}


def new_drop_in(host: Host, draw: Draw, unit: str, text: str) -> str:
    """A free path for a drop-in with that text, after those that set the same keys, so that it wins."""
    folder = f"{ADMIN_UNITS}/{unit}.d"
    keys = keys_in(text)
    present = host.fs.listdir(folder) if host.fs.find(folder) else []
    rivals = [name for name, node in present if name[:2].isdigit() and keys & keys_in(node.data.decode())]
    first = 1 + max((int(name[:2]) for name in rivals), default=9)
    last = max(80, min(99, first + 8))
    while host.fs.find(path := f"{folder}/{draw.randint(first, last)}-{draw.pick(_NAMES)}.conf"):
        pass
    return path
