"""apt, apt-get, apt-cache and apt-mark, on a host that cannot reach its package mirror."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.packages.installed import entry, installed
from oncall_env.commands.registry import Invocation, command

_CACHE = "/var/cache/apt"
_MIRROR = "deb.debian.org"
_FAILED = 100
_READING = "Reading package lists...\nBuilding dependency tree...\nReading state information..."
_NOTHING_TO_DO = "0 upgraded, 0 newly installed, 0 to remove and 0 not upgraded."
_UNSTABLE = "\nWARNING: apt does not have a stable CLI interface. Use with caution in scripts.\n"
_STATUS = "100 /var/lib/dpkg/status"


def _update(run: Invocation) -> None:
    failure = f"Temporary failure resolving '{_MIRROR}'"
    run.print(f"Err:1 http://{_MIRROR}/debian bookworm InRelease\n  {failure}\nReading package lists...")
    run.warn(f"W: Failed to fetch http://{_MIRROR}/debian/dists/bookworm/InRelease  {failure}")
    run.warn("W: Some index files failed to download. They have been ignored, or old ones used instead.")


def _install(run: Invocation, names: list[str]) -> None:
    run.print(_READING)
    if missing := [name for name in names if name not in installed(run.host)]:
        run.stderr += [f"E: Unable to locate package {name}\n" for name in missing]
        run.exit_code = _FAILED
        return
    for name in names:
        run.print(f"{name} is already the newest version ({installed(run.host)[name].version}).")
    run.print(_NOTHING_TO_DO)


def _clean(run: Invocation) -> None:
    fs = run.host.fs
    with run.attempt(_CACHE, _FAILED):
        for path, _ in list(fs.walk(_CACHE)) if fs.find(_CACHE) else ():
            if path.endswith((".bin", ".deb")):
                fs.remove(path)


def _policy(run: Invocation, names: list[str]) -> None:
    if not names:
        run.print(f"Package files:\n {_STATUS}\n     release a=now\nPinned packages:")
    for name, (version, *_) in installed(run.host, names).items() if names else ():
        run.print(f"{name}:\n  Installed: {version}\n  Candidate: {version}\n  Version table:")
        run.print(f" *** {version} 100\n        {_STATUS}")


def _show(run: Invocation, names: list[str]) -> None:
    found = installed(run.host, names) if names else {}
    run.stdout += [f"{entry(*one)}\n" for one in found.items()]
    if not found:
        run.warn("E: No packages found")
        run.exit_code = _FAILED


def _list(run: Invocation, patterns: list[str]) -> None:
    run.print("Listing...")
    for name, package in () if "upgradable" in run.options else installed(run.host, patterns).items():
        run.print(f"{name}/now {package.version} {package.architecture} [installed,local]")


@command(
    "apt apt-get",
    "y|yes|assume-yes q|quiet no-install-recommends purge installed upgradable|upgradeable a|all-versions "
    "f|fix-broken s|simulate|dry-run|just-print",
    usage_status=_FAILED,
)
def apt(run: Invocation) -> None:
    verb, *names = run.operands or [""]
    if run.call.name == "apt":
        run.warn(_UNSTABLE)
    if verb == "update":
        _update(run)
    elif verb == "install":
        _install(run, names)
    elif verb in ("upgrade", "dist-upgrade", "full-upgrade", "autoremove", "autoclean") and not names:
        run.print("\n".join([_READING, *["Calculating upgrade..."] * ("upgrade" in verb), _NOTHING_TO_DO]))
    elif verb == "check":
        run.print(_READING)
    elif verb == "clean" and "s" in run.options:
        run.print(f"Del {_CACHE}/archives/* {_CACHE}/archives/partial/*\nDel {_CACHE}/pkgcache.bin")
    elif verb == "clean":
        _clean(run)
    elif verb in ("list", "policy", "show"):
        {"list": _list, "policy": _policy, "show": _show}[verb](run, names)
    else:
        raise UsageError(f"unsupported operation '{verb}'")


@command("apt-cache", usage_status=_FAILED)
def apt_cache(run: Invocation) -> None:
    """It knows only what is installed, since no list was ever fetched."""
    verb, *names = run.operands or [""]
    if verb in ("policy", "show"):
        (_policy if verb == "policy" else _show)(run, names)
    elif verb == "search" and names:
        for name, package in installed(run.host).items():
            if all(word.lower() in f"{name} {package.description}".lower() for word in names):
                run.print(f"{name} - {package.description}")
    elif verb != "madison":  # which lists only what a mirror has
        raise UsageError(f"unsupported operation '{verb}'")


@command("apt-mark", usage_status=_FAILED)
def apt_mark(run: Invocation) -> None:
    verb, *names = run.operands or [""]
    if verb == "showmanual":
        run.stdout += [f"{name}\n" for name in installed(run.host, names)]
    elif verb not in ("showhold", "showauto"):
        raise UsageError(f"unsupported operation '{verb}'")
