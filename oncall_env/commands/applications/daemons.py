"""The daemons' own executables. By hand they tell their version; only systemd can start them."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.services.journal_output import FACILITIES
from oncall_env.host.journal import Priority

_FACILITIES = {"*", *FACILITIES, *(f"local{number}" for number in range(8))}
_LEVELS = {"*", "none", *(priority.name.lower() for priority in Priority)}


def version_or_refusal(run: Invocation, unit: str, version: str = "") -> None:
    if not (version and run.options.given):
        raise UsageError(f"unsupported: starting outside systemd; use 'systemctl start {unit}'")
    run.print(version)


@command("cron", directory="/usr/sbin")
def cron(run: Invocation) -> None:
    version_or_refusal(run, "cron")


@command("rsyslogd", "v N= f=", directory="/usr/sbin")
def rsyslogd(run: Invocation) -> None:
    if "N" not in run.options:
        version_or_refusal(run, "rsyslog", "rsyslogd  8.2302.0 (aka 2023.02)" * ("v" in run.options))
        return
    path, level = run.options.value("f", "/etc/rsyslog.conf"), run.options.integer("N", 1)
    with run.attempt(f"could not open config file '{path}'"):
        for number, line in enumerate(run.read_to_parse(path).splitlines(), start=1):
            if (words := line.partition("#")[0].split()) and not _is_a_rule_for_a_file(words):
                raise UsageError(f"unsupported: checking line {number}, which is no plain rule for a file")
        run.warn(f"rsyslogd: version 8.2302.0, config validation run (level {level}), master config {path}")
        run.warn("rsyslogd: End of config validation run. Bye.")


def _is_a_rule_for_a_file(words: list[str]) -> bool:
    """Such as `auth,authpriv.* -/var/log/auth.log`."""
    selectors = (selector.partition(".") for selector in words[0].split(";"))
    return (
        len(words) == 2
        and words[1].startswith(("/", "-/"))
        and all(set(kinds.split(",")) <= _FACILITIES and level in _LEVELS for kinds, _, level in selectors)
    )


@command("redis-server", "v|version")
def redis_server(run: Invocation) -> None:
    version_or_refusal(run, "redis-server", "Redis server v=7.0.15 malloc=jemalloc-5.3.0 bits=64")


@command("prometheus-node-exporter", "version")
def node_exporter(run: Invocation) -> None:
    version_or_refusal(run, "prometheus-node-exporter", "node_exporter, version 1.5.0")
