"""pip, in a virtual environment. No package has dependencies of its own."""

from collections.abc import Callable

from oncall_env.commands.applications.installing import put
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation
from oncall_env.host.packages import Package
from oncall_env.host.runtimes.python import pip

VERSION = "23.0.1"
_OPTIONS = (
    "V|version r|requirement= U|upgrade force-reinstall dry-run y|yes l|local "
    "q|quiet no-cache-dir no-deps no-input disable-pip-version-check"
)
_INSTALL_SECONDS = 4


class _PipError(Exception):
    """Each line is printed after `ERROR: `."""


def _present(run: Invocation, venv: str) -> dict[str, Package]:
    fs, find = run.host.fs, pip.own_package if "l" in run.options else pip.importable
    return {name: package for name in pip.INDEX if (package := find(fs, venv, name, fs.actor))}


def _location(run: Invocation, venv: str, name: str) -> str:
    is_own = pip.own_package(run.host.fs, venv, name, run.host.fs.actor)
    return f"{venv}/{pip.SITE_PACKAGES}" if is_own else pip.SYSTEM_PACKAGES


def _requirements(run: Invocation, words: list[str]) -> list[str]:
    for path in run.options.values("r"):
        try:
            words = [*words, *pip.requirements_in(run.read_to_parse(path))]
        except OSError as error:
            why = f"[Errno {error.errno}] {error.strerror}: '{path}'"
            raise _PipError(f"Could not open requirements file: {why}") from None
    if not words:
        raise _PipError(f"You must give at least one requirement to {run.operands[0]}")
    return words


def _candidates(requirement: str) -> tuple[str, list[Package]]:
    try:
        return pip.candidates(requirement)
    except ValueError:
        raise _PipError(f"unsupported requirement '{requirement}': give a name, or NAME==VERSION") from None


def _say(run: Invocation, line: str) -> None:
    if "q" not in run.options:
        run.print(line)


def _stale(run: Invocation, venv: str, names: list[str]) -> list[str]:
    """What any version of these packages has in site-packages."""
    entries = (each for name in names for v in pip.INDEX[name] for each in pip.files_of(Package(name, v)))
    return [each for each in dict.fromkeys(entries) if run.host.fs.find(f"{venv}/{pip.SITE_PACKAGES}/{each}")]


def _install(run: Invocation, venv: str, words: list[str]) -> None:
    present, added = _present(run, venv), {}
    for requirement in _requirements(run, words):
        run.spend()
        name, fitting = _candidates(requirement)
        if name == "pip":
            _say(run, f"Requirement already satisfied: pip in {venv}/{pip.SITE_PACKAGES} ({VERSION})")
        elif not fitting:
            versions = ", ".join(pip.INDEX.get(name, ["none"]))
            raise _PipError(
                f"Could not find a version that satisfies the requirement {requirement} "
                f"(from versions: {versions})\nNo matching distribution found for {requirement}"
            )
        elif present.get(name) in fitting[-("U" in run.options) :] and "force-reinstall" not in run.options:
            where = f"{_location(run, venv, name)} ({present[name].version})"
            _say(run, f"Requirement already satisfied: {requirement} in {where}")
        else:
            _say(run, f"Collecting {requirement}")
            added[name] = fitting[-1]
    run.wait(_INSTALL_SECONDS if added else 1)
    listed = " ".join(f"{name}-{version}" for name, version in sorted(added.values()))
    if added and "dry-run" in run.options:
        _say(run, f"Would install {listed}")
    elif added:
        _say(run, f"Installing collected packages: {', '.join(added)}")
        files = {name: each for package in added.values() for name, each in pip.files_of(package).items()}
        put(run, f"{venv}/{pip.SITE_PACKAGES}", files, _stale(run, venv, list(added)))
        _say(run, f"Successfully installed {listed}")


def _uninstall(run: Invocation, venv: str, words: list[str]) -> None:
    if "y" not in run.options:
        raise UsageError("unsupported: asking before it uninstalls; pass -y")
    for name, _ in map(_candidates, _requirements(run, words)):
        if package := pip.own_package(run.host.fs, venv, name, run.host.fs.actor):
            put(run, f"{venv}/{pip.SITE_PACKAGES}", {}, _stale(run, venv, [name]))
            _say(run, f"  Successfully uninstalled {name}-{package.version}")
        else:
            run.warn(f"WARNING: Skipping {name} as it is not installed.")


def _list(run: Invocation, venv: str, _: list[str]) -> None:
    rows = sorted([*_present(run, venv).values(), Package("pip", VERSION)])
    width = max(len("Package"), *(len(name) for name, _ in rows))
    for name, version in [("Package", "Version"), ("-" * width, "-" * 7), *rows]:
        run.print(f"{name:{width}} {version}")


def _freeze(run: Invocation, venv: str, _: list[str]) -> None:
    for name, version in _present(run, venv).values():
        run.print(f"{name}=={version}")


def _show(run: Invocation, venv: str, words: list[str]) -> None:
    present, names = _present(run, venv), [pip.normalized(word) for word in words]
    if missing := [name for name in names if name not in present]:
        run.warn(f"WARNING: Package(s) not found: {', '.join(missing)}")
    found = [present[name] for name in names if name in present]
    entry = "Name: {0.name}\nVersion: {0.version}\nLocation: {1}\nRequires: \nRequired-by: \n"
    run.write("---\n".join(entry.format(each, _location(run, venv, each.name)) for each in found))
    run.exit_code = int(not found)


_COMMANDS: dict[str, Callable[[Invocation, str, list[str]], None]] = {
    "install": _install,
    "uninstall": _uninstall,
    "list": _list,
    "freeze": _freeze,
    "show": _show,
    # It compares packages with each other, and not with requirements.txt.
    "check": lambda run, _, __: run.print("No broken requirements found."),
}


def main(run: Invocation, venv: str, arguments: list[str]) -> None:
    """Run pip with these arguments."""
    run.call, run.options = run.call._replace(name="pip"), parse(_OPTIONS, arguments)
    if "V" in run.options:
        run.print(f"pip {VERSION} from {venv}/{pip.SITE_PACKAGES}/pip (python 3.11)")
        return
    name, *words = run.operands or [""]
    if name not in _COMMANDS:
        raise UsageError(f"unsupported command '{name}'; there are {', '.join(_COMMANDS)}")
    try:
        _COMMANDS[name](run, venv, words)
    except (_PipError, OSError) as error:
        prefix = "Could not install packages due to an OSError: " * isinstance(error, OSError)
        run.stderr += [f"ERROR: {prefix}{line}\n" for line in str(error).split("\n")]
        run.exit_code = 1
