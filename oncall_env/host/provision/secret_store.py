"""Where a host keeps its credentials: a file each, one env file, or a file for each version."""

import posixpath
import re
from dataclasses import replace

from oncall_env.common.rng import Draw
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.layout import Directory, File, Layout, plant
from oncall_env.host.machine import Host
from oncall_env.host.site import Credential, Role

MANIFEST = "manifest"


def variable_for(name: str) -> str:
    """What an env file calls the secret that would otherwise have a file of that name."""
    return re.sub(r"\W", "_", name).upper()


def install(host: Host, draw: Draw, rotated: int) -> None:
    """Afterwards each credential's `path` is the file that holds its value."""
    store = _Store(host, draw, rotated)
    keep = (
        store.alone if host.site.plain else draw.choice([store.alone, store.in_env_file, store.in_versions])
    )
    root, credentials = posixpath.dirname(host.site.credentials[Role.DATABASE].path), {}
    for role, each in host.site.credentials.items():
        credentials[role] = each._replace(path=f"{root}/{keep(posixpath.basename(each.path), each)}")
    files: dict[str, Layout] = dict(store.files)
    plant(host.fs, root, Directory(files, 0o700), mtime=rotated - 20 * DAY)
    host.site = replace(host.site, credentials=credentials)


class _Store:
    """Each way of keeping a credential returns the name of its file."""

    def __init__(self, host: Host, draw: Draw, rotated: int) -> None:
        self.files: dict[str, File] = {}
        self._draw, self._rotated, self._env_file = draw, rotated, f"{host.site.resource}.env"
        self._day = format_time(rotated, "%Y%m%d")

    def _add(self, name: str, line: str, age: int = 0) -> str:
        earlier = self.files[name].content if name in self.files else ""
        self.files[name] = File(f"{earlier!s}{line}\n", mode=0o600, mtime=self._rotated - age)
        return name

    def alone(self, name: str, credential: Credential) -> str:
        self._add(f"{name}.revoked-{self._day}", credential.retired, 90 * DAY)
        return self._add(name, credential.secret)

    def in_env_file(self, name: str, credential: Credential) -> str:
        draw, variable = self._draw, variable_for(name)
        others = [
            f"# {variable}={credential.retired} (revoked {self._day})",
            f"{variable}_NEXT={draw.token(24)}",
            f"STAGING_{variable}={draw.token(24)}",
        ]
        lines = [f"{variable}={credential.secret}", *draw.sample(others, draw.randint(1, 3))]
        return self._add(self._env_file, "\n".join(draw.sample(lines, len(lines))))

    def in_versions(self, name: str, credential: Credential) -> str:
        draw = self._draw
        current = draw.randrange(2, 12)
        versions = [(credential.retired, "revoked", 90 * DAY), (credential.secret, "active", 0)]
        versions += [
            (draw.token(24), state, -60) for state in draw.sample(["staged", "withdrawn"], draw.randrange(3))
        ]
        for number, (value, state, age) in enumerate(versions, current - 1):
            self._add(f"{name}.v{number}", value, age)
            self._add(MANIFEST, f"{name}\tv{number}\t{state}")
        return f"{name}.v{current}"
