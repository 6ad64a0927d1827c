"""npm."""

import errno
import posixpath
from collections.abc import Callable
from contextlib import nullcontext

from oncall_env.commands.applications.npm_project import (
    GLOBAL_ROOT,
    SECTIONS,
    NpmError,
    Project,
    find_root,
    newest,
    satisfies,
)
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.packages import Package

VERSION = "10.8.2"
_OPTIONS = (
    "v|version g|global C|prefix= omit= only= production=? S|save|P|save-prod D|save-dev E|save-exact "
    "no-save no-package-lock dry-run f|force s|silent "
    # No package has scripts, peers or dependencies of its own, so these have nothing to change.
    "depth= a|all no-audit no-fund audit=? fund=? ignore-scripts legacy-peer-deps prefer-offline no-progress "
    "no-optional unsafe-perm q|quiet verbose loglevel= y|yes"
)
_INSTALL_SECONDS = 4


def _project(run: Invocation) -> Project:
    if "g" in run.options:
        return Project(run.host, GLOBAL_ROOT)
    if "C" not in run.options:
        return Project(run.host, find_root(run.host, run.call.cwd))
    path = run.path(run.options.value("C"))
    return Project(
        run.host, run.host.fs.realpath(path) if run.host.fs.find(path) else posixpath.normpath(path)
    )


def _sections(run: Invocation) -> tuple[str, ...]:
    options = run.options
    omits_dev = (
        "dev" in options.values("omit")
        or options.value("production", "false") != "false"
        or options.value("only") in ("prod", "production")
        or run.call.env.get("NODE_ENV") == "production"
    )
    return SECTIONS[:1] if omits_dev else SECTIONS


def _need_manifest(project: Project) -> None:
    if project.manifest is None:
        path = project.manifest_path
        raise NpmError(
            "ENOENT",
            f"syscall open\npath {path}\nerrno -2\nenoent Could not read package.json: "
            f"Error: ENOENT: no such file or directory, open '{path}'",
            254,
        )


def _resolve(project: Project) -> dict[str, Package]:
    """A version for each dependency: the locked one or the installed one, where it still fits."""
    locked, present = project.locked(), project.present()
    chosen = {}
    for name, wanted in project.declared().items():
        fitting = (
            known for known in (locked.get(name), present.get(name)) if known and satisfies(known, wanted)
        )
        chosen[name] = next(fitting, None) or newest(name, wanted)
    return chosen


def _reify(run: Invocation, project: Project, wanted: dict[str, Package], *, afresh: bool = False) -> bool:
    """Make node_modules hold these packages and no others. False where it did already."""
    present = project.present()
    remove = [name for name in present if name not in wanted]
    add = [package for name, package in wanted.items() if afresh or present.get(name) != package]
    changed = 0 if afresh else sum(package.name in present for package in add)
    counts = {"added": len(add) - changed, "removed": 0 if afresh else len(remove), "changed": changed}
    seconds = _INSTALL_SECONDS if add else 1
    run.wait(seconds)
    if (remove or add) and "dry-run" not in run.options:
        project.replace_packages(remove, add)
    done = [f"{verb} {count} package{'s' * (count > 1)}" for verb, count in counts.items() if count]
    summary = ", and ".join(filter(None, [", ".join(done[:-1]), *done[-1:]])) or "up to date"
    if "s" not in run.options:
        run.print(f"\n{summary} in {seconds}s")
    return bool(remove or add)


def _without_omitted(run: Invocation, project: Project, packages: dict[str, Package]) -> dict[str, Package]:
    omitted = project.declared().keys() - project.declared(_sections(run)).keys()
    return {name: package for name, package in packages.items() if name not in omitted}


def _settle(run: Invocation, project: Project, added: dict[str, Package]) -> None:
    """Install what the project declares, with `added` in the versions given, and save the result."""
    packages = _resolve(project) | added
    changed = _reify(run, project, _without_omitted(run, project, packages))
    if "no-save" in run.options or "dry-run" in run.options or project.manifest is None:
        return
    with run.host.changes.paused if changed else nullcontext():  # one install is one act
        project.save_manifest()
        if "no-package-lock" not in run.options:
            project.save_lock(packages)


def _global_packages(project: Project) -> dict[str, Package]:
    return {name: package for name, package in project.present().items() if package}


def _install(run: Invocation, project: Project, specs: list[str]) -> None:
    if not specs:
        _need_manifest(project)
    added = {}
    for spec in specs:
        name, _, wanted = spec[1:].partition("@")
        name = spec[:1] + name
        package = added[name] = newest(name, wanted or project.declared().get(name, ""))
        saved = package.version if "E" in run.options else f"^{package.version}"
        project.declare(name, saved, SECTIONS["D" in run.options])
    if "g" in run.options:
        _reify(run, project, _global_packages(project) | added)
    else:
        _settle(run, project, added)


def _uninstall(run: Invocation, project: Project, names: list[str]) -> None:
    if not names:
        raise NpmError("", "Must provide a package name to remove")
    if project.manifest is None:
        kept = {name: package for name, package in _global_packages(project).items() if name not in names}
        _reify(run, project, kept)
        return
    for name in names:
        project.declare(name, None)
    _settle(run, project, {})


def _clean_install(run: Invocation, project: Project, _: list[str]) -> None:
    if not project.has_lock:
        raise NpmError(
            "EUSAGE",
            "\nThe `npm ci` command can only install with an existing package-lock.json or\n"
            "npm-shrinkwrap.json with lockfileVersion >= 1. Run an install with npm@5 or\n"
            "later to generate a package-lock.json file, then try again.",
        )
    _need_manifest(project)
    locked, packages = project.locked(), _resolve(project)
    problems = [
        f"Invalid: lock file's {name}@{locked[name].version} does not satisfy {name}@{package.version}"
        if name in locked
        else f"Missing: {name}@{package.version} from lock file"
        for name, package in packages.items()
        if locked.get(name) != package
    ]
    if problems:
        raise NpmError(
            "EUSAGE",
            "\n`npm ci` can only install packages when your package.json and package-lock.json or "
            "npm-shrinkwrap.json are in sync. Please update your lock file with `npm install` before "
            "continuing.\n\n" + "\n".join(problems),
        )
    _reify(run, project, _without_omitted(run, project, packages), afresh=True)


def _list(run: Invocation, project: Project, names: list[str]) -> None:
    manifest, present, declared = project.manifest or {}, project.present(), project.declared(_sections(run))
    label = f"{manifest['name']}@{manifest.get('version', '')}" if "name" in manifest else ""
    extraneous = present.keys() - project.declared().keys()
    rows, problems = [], []
    for name in sorted(name for name in {*declared, *extraneous} if name in (names or [name])):
        package, wanted = present.get(name), declared.get(name)
        shown = f"{name}@{package.version if package else ''}"
        if wanted is None:
            rows.append(shown if "g" in run.options else f"{shown} extraneous")
        elif name not in present:
            rows.append(f"UNMET DEPENDENCY {name}@{wanted}")
            problems.append(f"missing: {name}@{wanted}, required by {label}")
        elif package and satisfies(package, wanted):
            rows.append(shown)
        else:
            rows.append(f'{shown} invalid: "{wanted}" from the root project')
            problems.append(f"invalid: {shown} {project.modules}/{name}")
    *others, last = rows or ["(empty)"]
    run.print(
        "\n".join([f"{label} {project.root}".lstrip(), *(f"├── {row}" for row in others), f"└── {last}\n"])
    )
    file = run.host.fs.find(project.manifest_path)
    run.reports = not (file and file.edited)
    if problems:
        run.sources += problems if run.reports else []
        raise NpmError("ELSPROBLEMS", "\n".join(problems))
    if names and not rows:
        run.exit_code = 1


def _cache(run: Invocation, project: Project, words: list[str]) -> None:
    """npm keeps no cache on this host."""
    if words[:1] not in (["clean"], ["clear"], ["rm"]):
        raise UsageError(f"unsupported command 'cache {' '.join(words[:1])}'")
    if "f" not in run.options:
        raise NpmError(
            "", "If you're sure you want to delete the entire cache, rerun this command with --force."
        )


def _run_script(run: Invocation, project: Project, words: list[str]) -> None:
    _need_manifest(project)
    if "scripts" in (project.manifest or {}):
        raise UsageError("unsupported command 'run-script'")
    if words:
        raise NpmError("", f'Missing script: "{words[0]}"\n\nTo see a list of scripts, run:\n  npm run')


_COMMANDS: dict[str, Callable[[Invocation, Project, list[str]], None]] = {
    **dict.fromkeys(("install", "i", "add"), _install),
    **dict.fromkeys(("ci", "clean-install"), _clean_install),
    **dict.fromkeys(("uninstall", "remove", "rm", "un", "r"), _uninstall),
    **dict.fromkeys(("ls", "list"), _list),
    **dict.fromkeys(("run", "run-script"), _run_script),
    "start": lambda run, project, _: _run_script(run, project, ["start"]),
    "test": lambda run, project, _: _run_script(run, project, ["test"]),
    "root": lambda run, project, _: run.print(project.modules),
    "cache": _cache,
}


def _fail(run: Invocation, error: NpmError) -> None:
    if "s" not in run.options:
        run.stderr += [f"npm error {line}".rstrip() + "\n" for line in str(error).split("\n")]
    run.exit_code = error.status


@command("npm", _OPTIONS, as_caller=True)
def npm(run: Invocation) -> None:
    if "v" in run.options:
        run.print(VERSION)
        return
    if not run.operands:
        raise UsageError(f"a command is needed: {', '.join(sorted(_COMMANDS))}")
    name, *words = run.operands
    if name not in _COMMANDS:
        raise UsageError(f"unsupported command '{name}'")
    if "f" in run.options:
        run.warn("npm warn using --force Recommended protections disabled.")
    try:
        _COMMANDS[name](run, _project(run), words)
    except NpmError as error:
        _fail(run, error)
    except OSError as error:
        number = error.errno or errno.EIO
        code = errno.errorcode[number]
        details = f"path {error.filename}\nerrno -{number}\n{code}: {str(error.strerror).lower()}"
        _fail(run, NpmError(code, details, 256 - number))
