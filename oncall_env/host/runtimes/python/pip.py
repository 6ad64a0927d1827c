"""Python's packages: what the index offers, and the virtual environment that holds them."""

import re
from functools import cache

from oncall_env.common.units import KB
from oncall_env.host.accounts import ROOT, User
from oncall_env.host.layout import File, Layout, Symlink
from oncall_env.host.packages import Package, PackageManager, holds_only, text_of
from oncall_env.host.tree import Tree

INTERPRETER, VERSION = "/usr/bin/python3", "3.11.2"
SITE_PACKAGES, SYSTEM_PACKAGES = "lib/python3.11/site-packages", "/usr/lib/python3/dist-packages"
INDEX = {
    "cachetools": ("5.3.3", "6.1.0"),
    "flask": ("2.2.5", "3.0.3"),
    "gunicorn": ("20.1.0",),
    "marshmallow": ("3.21.3", "4.0.0"),
    "pillow": ("10.2.0", "11.0.0"),
    "psycopg2": ("2.9.5", "2.9.10"),
    "pydantic": ("1.10.13", "2.9.2"),
    "pyjwt": ("2.8.0", "2.10.1"),
    "python-dateutil": ("2.8.2",),
    "pyyaml": ("5.4.1", "6.0.2"),
    "redis": ("4.3.4", "5.2.1"),
    "requests": ("2.31.0", "2.32.3"),
    "structlog": ("23.3.0", "24.4.0"),
    "tenacity": ("8.2.3", "9.0.0"),
}
OF_DEBIAN = {name: Package(name, INDEX[name][0]) for name in ("gunicorn", "psycopg2", "redis")}
GUNICORN_CONFIG = """\
# As the file in APP_CONFIG says
from app.server import address

bind = address()
graceful_timeout = 2
"""
_MODULES = {"pillow": "PIL", "pyjwt": "jwt", "python-dateutil": "dateutil", "pyyaml": "yaml"}
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:(==|>=|~=|<) *([0-9]{1,9}(?:\.[0-9]{1,9}){0,2}))?")
_PIP = File('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n', mode=0o755)
_ACTIVATE = """\
# This file must be used with "source bin/activate" from bash
deactivate() { export PATH="$_OLD_VIRTUAL_PATH"; unset VIRTUAL_ENV; }
_OLD_VIRTUAL_PATH="$PATH"
export VIRTUAL_ENV="$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")"
export PATH="$VIRTUAL_ENV/bin:$PATH"
"""


def module_of(name: str) -> str:
    """What a package is imported as."""
    return _MODULES.get(name, name)


def normalized(name: str) -> str:
    """As the index spells it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _numbers(version: str) -> list[int]:
    return [*map(int, version.split(".")), 0, 0][:3]


def candidates(requirement: str) -> tuple[str, list[Package]]:
    """The name in a line such as `flask==2.2.5`, and the versions that fit it. Raises ValueError."""
    if not (parts := _REQUIREMENT.fullmatch(requirement)):
        raise ValueError(requirement)
    name, bound, fixed = normalized(parts[1]), _numbers(parts[3] or "0"), (parts[3] or "").count(".")

    def fits(version: list[int]) -> bool:
        is_compatible = version >= bound and version[:fixed] == bound[:fixed]
        return {"==": version == bound, "<": version < bound, "~=": is_compatible}.get(
            parts[2], version >= bound
        )

    return name, [Package(name, each) for each in INDEX.get(name, ()) if fits(_numbers(each))]


def requirements_in(text: str) -> list[str]:
    """Its lines, without comments."""
    return [line for each in text.splitlines() if (line := each.partition("#")[0].strip())]


def _source(package: Package) -> bytes:
    return f'"""{package.name}"""\n\n__version__ = "{package.version}"\n'.encode()


@cache
def files_of(package: Package) -> dict[str, Layout]:
    """What the index ships, by its name in site-packages."""
    metadata = f"Metadata-Version: 2.1\nName: {package.name}\nVersion: {package.version}\n"
    return {
        module_of(package.name): {"__init__.py": File(_source(package), (70 + 53 * len(package.name)) * KB)},
        f"{package.name.replace('-', '_')}-{package.version}.dist-info": {"METADATA": metadata},
    }


def environment(packages: list[Package], *, sees_the_system: bool = True) -> dict[str, Layout]:
    """A virtual environment's entries."""
    shared = str(sees_the_system).lower()
    installed = {name: layout for package in packages for name, layout in files_of(package).items()}
    programs: dict[str, Layout] = {"python": Symlink("python3"), "python3": Symlink(INTERPRETER)}
    return {
        "pyvenv.cfg": f"home = /usr/bin\ninclude-system-site-packages = {shared}\nversion = {VERSION}\n",
        "bin": programs | {"activate": _ACTIVATE, "pip": _PIP, "pip3": _PIP},
        "lib": {"python3.11": {"site-packages": installed}},
    }


def sees_the_system(fs: Tree, venv: str | None) -> bool:
    """Whether it can import Debian's packages. None stands for the system's interpreter."""
    return not venv or bool(re.search(r"(?im)site-packages *= *true", text_of(fs, f"{venv}/pyvenv.cfg")))


def own_package(fs: Tree, venv: str, name: str, user: User) -> Package | None:
    """One that is in the environment itself, going by its code and not by its metadata."""
    code = text_of(fs, f"{venv}/{SITE_PACKAGES}/{module_of(name)}/__init__.py", user).encode()
    versions = (Package(name, version) for version in INDEX.get(name, ()))
    return next((package for package in versions if _source(package) == code), None)


def importable(fs: Tree, venv: str | None, name: str, user: User) -> Package | None:
    """What `import` finds of a package."""
    own = own_package(fs, venv, name, user) if venv else None
    return own or (OF_DEBIAN[name] if name in OF_DEBIAN and sees_the_system(fs, venv) else None)


class Pip(PackageManager):
    registry = INDEX
    essentials = ("flask", "gunicorn", "psycopg2", "requests")
    entries = ("venv", "requirements.txt")
    store = f"venv/{SITE_PACKAGES}"
    list_command = "venv/bin/pip freeze | diff requirements.txt -"
    install_command = "venv/bin/pip install -r requirements.txt"

    def files(
        self, project: Package, requires: tuple[Package, ...], installed: tuple[Package, ...]
    ) -> dict[str, Layout]:
        pins = "".join(f"{name}=={version}\n" for name, version in requires or [self.pinned("gunicorn")])
        own = [package for package in installed if package != OF_DEBIAN.get(package.name)]
        return {"gunicorn.conf.py": GUNICORN_CONFIG, "requirements.txt": pins, "venv": environment(own)}

    def installed(self, fs: Tree, release: str, name: str, user: User) -> Package | None:
        return importable(fs, f"{release}/venv", name, user)

    def is_as_published(self, earlier: Tree, fs: Tree, release: str) -> bool:
        venv, listed = f"{release}/venv", f"{release}/requirements.txt"
        try:
            was, now = (
                dict(map(candidates, requirements_in(text_of(each, listed)))) for each in (earlier, fs)
            )
        except ValueError:
            return False
        own = [package for name in now if (package := own_package(fs, venv, name, ROOT))]
        return (
            bool(was)
            and was.keys() <= now.keys() <= {*was, *OF_DEBIAN}
            and all(importable(fs, venv, name, ROOT) in fitting for name, fitting in now.items())
            and holds_only(fs, venv, environment(own, sees_the_system=sees_the_system(fs, venv)))
        )
