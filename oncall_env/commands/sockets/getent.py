"""getent, for accounts, hosts and services."""

from oncall_env.commands.network import network_of
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.network import UnknownName

_DATABASES = {
    **dict.fromkeys(("hosts", "ahosts", "ahostsv4"), "hosts"),
    **{name: name for name in ("passwd", "group", "shadow", "services")},
}
_NOT_FOUND = 2


@command("getent", reports=True, as_caller=True)
def getent(run: Invocation) -> None:
    if not run.operands:
        raise UsageError("wrong number of arguments")
    database, *keys = run.operands
    if database not in _DATABASES:
        raise UsageError(f"unsupported database '{database}'")
    try:
        lines = run.read(f"/etc/{_DATABASES[database]}").data.decode(errors="replace").splitlines()
    except OSError:
        lines = []
    is_hosts = _DATABASES[database] == "hosts"
    entries = (
        _hosts(lines, database)
        if is_hosts
        else _services(lines)
        if database == "services"
        else _accounts(lines)
    )
    if not keys:
        run.write("".join(f"{text}\n" for _, text in entries))
    for key in keys:
        found = [text for names, text in entries if (key.lower() if is_hosts else key) in names]
        if found := found or (_from_name_server(run, key, database) if is_hosts else []):
            run.print(found[0])
        else:
            run.exit_code = _NOT_FOUND


def _from_name_server(run: Invocation, name: str, database: str) -> list[str]:
    network = network_of(run.host)
    try:
        address = network.resolve(name)
    except UnknownName:
        return []
    run.wait(network.lookup_seconds(name))
    # No address has a name in the DNS.
    return [text for _, text in _hosts([f"{address} {network.full_name(name)}"], database) if address != name]


def _accounts(lines: list[str]) -> list[tuple[list[str], str]]:
    """Each line, with the name and the number that find it."""
    return [(line.split(":")[:3:2], line) for line in lines if ":" in line]


def _services(lines: list[str]) -> list[tuple[list[str], str]]:
    rows = [words for line in lines if len(words := line.partition("#")[0].split()) > 1]
    return [
        ([name, port, port.partition("/")[0], f"{name}/tcp"], f"{name:21} {port}") for name, port, *_ in rows
    ]


def _hosts(lines: list[str], database: str) -> list[tuple[list[str], str]]:
    entries = []
    for line in lines:
        address, *names = line.partition("#")[0].split() or [""]
        if names:
            by_type = (f"STREAM {names[0]}", "DGRAM  ", "RAW    ")
            rows = [" ".join(names)] if database == "hosts" else by_type
            entries.append(([address, *map(str.lower, names)], "\n".join(f"{address:15} {r}" for r in rows)))
    return entries
