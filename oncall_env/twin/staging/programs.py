"""The real programs that stand for a simulated host's builds."""

import base64
import json
from collections.abc import Callable

from oncall_env.host.program import Bundle
from oncall_env.host.programs.jobs import Job
from oncall_env.host.programs.service import config, program
from oncall_env.host.programs.service.bundle import ServiceBundle, pid_file
from oncall_env.host.programs.service.phrases import CANNOT_START, FAILED, GIVING_UP
from oncall_env.host.runtimes import Error
from oncall_env.host.runtimes.python.pip import module_of
from oncall_env.twin import NotOnTwin, scale


def _of_service(bundle: ServiceBundle) -> dict[str, object]:
    form = bundle.config_format
    settings = {
        key: row._asdict() | {"spelling": form.spelling(key), "scale": float(form.scale(key))}
        for key, row in config.settings_of(bundle.sections).items()
    }
    return {
        "kind": "service",
        **{key: getattr(bundle, key) for key in ("name", "version", "resource", "requires", "socket_leak")},
        "format": form.name,
        "settings": settings,
        "calls": [section for section in bundle.sections if section in config.DEPENDENCIES],
        "phrases": {each: bundle.word(each) for each in (FAILED, CANNOT_START, GIVING_UP)},
        "style": bundle.style.name,
        "pid_file": pid_file(bundle.name),
        "health_paths": program.HEALTH_PATHS,
        "patience": program.PATIENCE_SECONDS,
        "debug_rate": scale.rate(program.DEBUG_BYTES_PER_SECOND),
    }


def _encoded(build: dict[str, object]) -> str:
    return base64.b64encode(json.dumps(build).encode()).decode()


def _for_node(build: dict[str, object]) -> str:
    return f'require("/usr/lib/platform")("{_encoded(build)}");\n'


def _for_python(bundle: ServiceBundle) -> str:
    build = _of_service(bundle) | {
        "requires": [(module_of(name), version) for name, version in bundle.requires],
        "wording": {kind.name: bundle.runtime.templates(kind) for kind in Error},
    }
    return (
        'import sys\n\nsys.path.append("/usr/lib/platform")\nfrom python_service import Entry\n\n'
        f'entry = Entry("{_encoded(build)}")\naddress, create_app = entry.address, entry.create_app\n'
        'if __name__ == "__main__":\n    entry.work()\n'
    )


# By runtime: the code that runs a service's build.
RUNTIMES: dict[str, Callable[[ServiceBundle], str]] = {
    "node": lambda bundle: _for_node(_of_service(bundle)),
    "python": _for_python,
}


def real_code(bundle: Bundle, simulated: bytes) -> bytes:
    """What a guest has in place of a build's file. It keeps the first line, which names the build."""
    if isinstance(bundle, Job):
        build = {key: getattr(bundle, key) for key in ("name", "log", "message")}
        code = _for_node({"kind": "job", **build, "log_rate": scale.rate(bundle.log_rate)})
    elif isinstance(bundle, ServiceBundle) and bundle.runtime.name in RUNTIMES:
        code = RUNTIMES[bundle.runtime.name](bundle)
    else:
        raise NotOnTwin(f"a guest has no real program for {type(bundle).__name__}")
    return simulated.partition(b"\n")[0] + b"\n" + code.encode()
