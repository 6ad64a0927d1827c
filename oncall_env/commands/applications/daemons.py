"""The daemons' own executables. By hand they tell their version; only systemd can start them."""

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command


def _version_or_refusal(run: Invocation, unit: str, version: str = "") -> None:
    if not run.options.given:
        raise UsageError(f"unsupported: starting outside systemd; use 'systemctl start {unit}'")
    run.print(version)


@command("cron", directory="/usr/sbin")
def cron(run: Invocation) -> None:
    _version_or_refusal(run, "cron")


@command("rsyslogd", "v", directory="/usr/sbin")
def rsyslogd(run: Invocation) -> None:
    _version_or_refusal(run, "rsyslog", "rsyslogd  8.2302.0 (aka 2023.02)")


@command("sshd", "V", directory="/usr/sbin")
def sshd(run: Invocation) -> None:
    _version_or_refusal(run, "ssh", "OpenSSH_9.2, OpenSSL 3.0.15 3 Sep 2024")


@command("redis-server", "v|version")
def redis_server(run: Invocation) -> None:
    _version_or_refusal(run, "redis-server", "Redis server v=7.0.15 malloc=jemalloc-5.3.0 bits=64")


@command("prometheus-node-exporter", "version")
def node_exporter(run: Invocation) -> None:
    _version_or_refusal(run, "prometheus-node-exporter", "node_exporter, version 1.5.0")
