"""An npm registry and a Python index, with the simulator's packages."""

import io
import json
import tarfile
import zipfile

from oncall_env.host.layout import File
from oncall_env.host.packages import Package
from oncall_env.host.runtimes.node import npm
from oncall_env.host.runtimes.python import pip

PYTHON_INDEX = "simple"


def answer(origin: str, path: str) -> tuple[bytes, str] | None:
    """The body for a request and its type, or None where there is no such package."""
    path = path.partition("?")[0].strip("/")
    if path.startswith(f"{PYTHON_INDEX}/"):
        return _for_pip(*path.removeprefix(f"{PYTHON_INDEX}/").partition("/")[::2])
    body = _for_npm(origin, *path.partition("/-/")[::2])
    return (body, "application/json") if body else None


def _for_npm(origin: str, name: str, file: str) -> bytes | None:
    versions = npm.REGISTRY.get(name, ())
    if file:
        return next((_tarball(Package(name, v)) for v in versions if file == f"{name}-{v}.tgz"), None)
    manifests = {
        version: {
            "name": name,
            "version": version,
            "dist": {"tarball": f"{origin}/{name}/-/{name}-{version}.tgz"},
        }
        for version in versions
    }
    if not manifests:
        return None
    return json.dumps({"name": name, "dist-tags": {"latest": versions[-1]}, "versions": manifests}).encode()


def _tarball(package: Package) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, data in npm.files_of(package).items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def _for_pip(name: str, file: str) -> tuple[bytes, str] | None:
    wheels = {
        f"{name.replace('-', '_')}-{version}-py3-none-any.whl": Package(name, version)
        for version in pip.INDEX.get(name, ())
    }
    if file in wheels:
        return _wheel(wheels[file]), "application/zip"
    links = "".join(f'<a href="{each}">{each}</a>\n' for each in wheels)
    return (f"<!DOCTYPE html>\n{links}".encode(), "text/html") if wheels and not file else None


def _wheel(package: Package) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for folder, files in pip.files_of(package).items():
            assert isinstance(files, dict)
            of_a_wheel = {"WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "RECORD": ""}
            for name, file in (files | of_a_wheel if folder.endswith(".dist-info") else files).items():
                content = file.content if isinstance(file, File) else file
                assert isinstance(content, str | bytes)
                archive.writestr(f"{folder}/{name}", content)
    return packed.getvalue()
