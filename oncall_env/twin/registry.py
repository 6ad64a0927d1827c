"""An npm registry with the simulator's packages."""

import io
import json
import tarfile

from oncall_env.host.packages import REGISTRY, Package, files_of


def answer(origin: str, path: str) -> bytes | None:
    """The body for a request, or None where there is no such package."""
    name, _, file = path.partition("?")[0].strip("/").partition("/-/")
    versions = REGISTRY.get(name, ())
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
        for name, data in files_of(package).items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()
