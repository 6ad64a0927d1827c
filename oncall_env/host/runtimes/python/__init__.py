"""Python 3.11. Each service has a virtual environment, and one that listens runs in gunicorn."""

import posixpath
import re
from collections.abc import Sequence

from oncall_env.common.rng import stable_hash
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package, text_of
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.python import gunicorn, pip, wording
from oncall_env.host.runtimes.runtime import RUNTIMES, UNMODIFIED, Runtime
from oncall_env.host.site import Role, Service
from oncall_env.host.tree import Tree
from oncall_env.host.unit_process import SEARCH_PATH

_ATTEMPTS_TO_BIND = 5
_FRAMES = {"config": (57, "load_config", "with open(path) as file:"), "": (212, "main", "service = start()")}


class _Raised(Crash):
    """An exception whose traceback is yet to be written."""

    def __init__(self, error: str, doing: str) -> None:
        super().__init__(error)
        self.frame = _FRAMES.get(doing, _FRAMES[""])


def venv_of(fs: Tree, program: str, cwd: str, path: str = SEARCH_PATH) -> str | None:
    """The virtual environment of an interpreter, which goes by the name that it was started under."""
    folders = [""] if "/" in program else path.split(":")
    found = next(filter(fs.find, (posixpath.join(cwd, folder, program) for folder in folders)), "")
    venv = f"{posixpath.dirname(found)}/.."
    return fs.realpath(venv) if found and fs.find(f"{venv}/pyvenv.cfg") else None


class Python(Runtime):
    name = "python"
    executable = pip.INTERPRETER
    commands = ("python3",)
    extension = ".py"
    code_folder = "app"
    config_suffixes = (".ini", ".env")
    config_variable = "APP_CONFIG"
    config_option = f"{config_variable}="
    start_pattern = (
        r"(?!/(tmp|var/tmp|dev)/)/[\w./-]+/venv/bin/python3? -m "
        r"(app\.worker|gunicorn( --preload| (-[wt] |--(workers|timeout)[ =])\d{1,5})+ "
        r"app\.server:create_app\(\))"
    )
    log_styles = wording.LOG_STYLES
    wording = wording.WORDING
    packages = pip.Pip()

    def entry(self, role: Role) -> str:
        return f"app/{'worker' if role in (Role.WORKER, Role.CONSUMER) else 'server'}.py"

    def source(self, banner: str, requires: tuple[Package, ...]) -> bytes:
        imports = "".join(f"import {pip.module_of(package.name)}\n" for package in requires)
        return f'"""{banner}. Built by CI: do not edit."""\n\nimport os\n{imports}'.encode()

    def unit_lines(self, service: Service, directory: str, entry: str) -> str:
        module, drawn = entry.removesuffix(".py").replace("/", "."), stable_hash(service.config)
        start = f"Environment={self.config_option}{service.config}\nExecStart={directory}/venv/bin/python -m"
        if not service.port:
            return f"{start} {module}"
        options = f"--preload --workers {2 + drawn % 3} --timeout {(90, 120, 180, 300)[drawn // 3 % 4]}"
        return f"{start} gunicorn {options} {module}:{gunicorn.FACTORY}\nExecReload=/bin/kill -HUP $MAINPID"

    def code_in(self, argv: Sequence[str]) -> list[str]:
        modules = filter(None, (re.fullmatch(r"app\.(\w+)(:.*)?", word) for word in argv))
        code = [path for each in modules for path in (f"app/{each[1]}.py", "gunicorn.conf.py")]
        return code + [word for word in argv[:1] if code and "/venv/" in word]

    def uncaught(self, error: str, doing: str = "") -> Crash:
        # gunicorn prints a RuntimeError in this way, and without a traceback.
        return Crash(f"\n{error}") if error.startswith("Error: ") else _Raised(error, doing)

    def listen(self, host: Host, process: Process, name: str, port: int) -> Process:
        try:
            return super().listen(host, process, name, port)
        except Crash as crash:
            attempts = [str(crash), "Retrying in 1 second."] * _ATTEMPTS_TO_BIND
            errors = [*attempts, f"Can't connect to ('{name}', {port})"]
            raise Crash("\n".join(gunicorn.line(host, process.pid, "ERROR", e) for e in errors)) from None

    def start(self, host: Host, process: Process) -> None:
        program, *arguments = (word for word in process.argv if word not in ("-u", "-B"))
        if arguments[:1] != ["-m"] or len(arguments) < 2:
            raise Crash(f"{program}: unsupported: anything but -m MODULE", status=2)
        venv = venv_of(host.fs, program, process.cwd, process.env.get("PATH", ""))
        module, server = arguments[1], None
        if module == "gunicorn" and pip.importable(host.fs, venv, module, host.accounts.users[process.user]):
            server, module = gunicorn.parse(tuple(arguments[2:]))
        path = posixpath.join(process.cwd, f"{module.replace('.', '/')}.py")
        if not (server or host.fs.find(path)):
            raise Crash(f"{program}: No module named {module}")
        try:
            self._run(host, process, path, venv, server)
        except _Raised as raised:
            raise Crash(_traceback(path, raised)) from None

    def _run(
        self, host: Host, process: Process, path: str, venv: str | None, server: gunicorn.Gunicorn | None
    ) -> None:
        script, bundle = self.load(host, process, path)
        if bool(server) != script.endswith("/server.py"):
            raise self.uncaught("RuntimeError: gunicorn runs a server, and python -m runs a worker")
        if server and text_of(host.fs, f"{process.cwd}/gunicorn.conf.py") != pip.GUNICORN_CONFIG:
            raise Crash(f"Error: {process.cwd}/gunicorn.conf.py {UNMODIFIED}")
        for package in bundle.requires:
            found = pip.importable(host.fs, venv, package.name, host.accounts.users[process.user])
            module = pip.module_of(package.name)
            if found is None:
                raise self.crash(Error.MISSING_PACKAGE, package=module)
            if found.major != package.major:
                where = f"{venv}/{pip.SITE_PACKAGES}/{module}/__init__.py"
                raise self.uncaught(f"ImportError: cannot import name 'compat' from '{module}' ({where})")
        if self.config_variable not in process.env:
            raise self.uncaught(f"KeyError: '{self.config_variable}'")
        if server:
            process = host.processes.update(process.pid, program=server)
        bundle.start(host, process, ("--config", process.env[self.config_variable]))
        if server and host.processes[process.pid].listens:
            server.boot(host, host.processes[process.pid])


def _traceback(path: str, raised: _Raised) -> str:
    number, function, code = raised.frame
    if missing := re.match(r"(?:ModuleNotFound|Import)Error.*(?:named|from) '(\w+)'", str(raised)):
        number, function, code = 4, "<module>", f"import {missing[1]}"
    return (
        'Traceback (most recent call last):\n  File "<frozen runpy>", line 198, in _run_module_as_main\n'
        f'  File "{path}", line {number}, in {function}\n    {code}\n{raised}'
    )


PYTHON = RUNTIMES[Python.name]
