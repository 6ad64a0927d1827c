"""pg_ctlcluster, Debian's wrapper that starts, reloads and stops a PostgreSQL cluster for its unit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.programs import postgres
from oncall_env.host.signals import Signal
from oncall_env.host.unit_generator import CLUSTERS

_PG_CTL = "/usr/lib/postgresql/15/bin/pg_ctl"
_OPTION = re.compile(r"(-m|--mode) \w+ ?|--skip-systemctl-redirect ?|-f ?|--force ?")
_CLUSTER, _ACTION = r"(?P<version>\d+)[-/ ](?P<name>[\w.-]+)", r"(?P<action>start|stop|restart|reload|status)"
_FORMS = (re.compile(f"{_CLUSTER} {_ACTION}"), re.compile(f"{_ACTION} {_CLUSTER}"))
_DATA_DIRECTORY = re.compile(r"^[ \t]*data_directory[ \t]*=?[ \t]*'([^'\n]*)'", re.MULTILINE)
_NOT_RUNNING, _NO_SERVER = 2, 3


class Cluster(NamedTuple):
    version: str
    name: str
    data: str
    owner: str

    @property
    def config(self) -> str:
        return f"{CLUSTERS}/{self.version}/{self.name}/postgresql.conf"

    @property
    def unit(self) -> str:
        return f"postgresql@{self.version}-{self.name}.service"


def read_request(host: Host, arguments: Sequence[str]) -> tuple[Cluster, str]:
    """The cluster and the action. Raises Crash for a cluster that it will not touch."""
    words = re.sub(rf"(?<!\S)({_OPTION.pattern})", "", " ".join(arguments)).strip()
    request = next(filter(None, (form.fullmatch(words) for form in _FORMS)), None)
    if request is None:
        raise Crash("Error: Usage: /usr/bin/pg_ctlcluster <version> <cluster> <action> [-- <pg_ctl options>]")
    cluster = Cluster(request["version"], request["name"], "", "")
    config = host.fs.find(cluster.config)
    if config is None:
        raise Crash(f"Error: specified cluster '{cluster.version} {cluster.name}' does not exist")
    *_, data = "", *_DATA_DIRECTORY.findall(config.settings.decode(errors="replace"))
    if not data:
        raise Crash("Error: Cluster data directory is unknown")
    directory = host.fs.find(data)
    if directory is None or directory.kind is not FileType.DIRECTORY:
        raise Crash(f"Error: {data} is not accessible or does not exist")
    if directory.owner == "root":
        raise Crash(f"Error: Data directory {data} must not be owned by root")
    if directory.owner not in host.accounts.users:
        raise Crash(f"Error: The cluster is owned by user id {directory.owner} which does not exist")
    if config.owner not in ("root", directory.owner):
        mine, theirs = (f"{name}:{host.accounts.uid(name)}" for name in (config.owner, directory.owner))
        raise Crash(
            f"Error: Config owner ({mine}) and data owner ({theirs}) do not match, "
            "and config owner is not root"
        )
    return cluster._replace(data=data, owner=directory.owner), request["action"]


def postmaster(host: Host, cluster: Cluster) -> Process | None:
    return host.processes.table.get(host.systemd.state(cluster.unit).pid)


def start(host: Host, process: Process) -> None:
    """The process becomes the server. What that logs meanwhile is repeated only if it fails."""
    cluster, action = read_request(host, process.argv[1:])
    if action != "start":
        control(host, cluster, action)
        raise Crash("", status=0)
    setting = f"config_file={cluster.config}"
    server = host.processes.update(
        process.pid,
        argv=(postgres.EXECUTABLE, "-D", cluster.data, "-c", setting),
        comm="postgres",
        exe=postgres.EXECUTABLE,
        user=cluster.owner,
        detached=True,
    )
    earlier = len(host.log_files.written)
    try:
        postgres.start(host, server)
    except Crash as crash:
        log = f"/var/log/postgresql/postgresql-{cluster.version}-{cluster.name}.log"
        options = f'-D {cluster.data} -l {log} -s -o  -c config_file="{cluster.config}" '
        lines = [
            f"Error: {_PG_CTL} {_PG_CTL} start {options} exited with status 1: ",
            *(entry.message for entry in host.log_files.written[earlier:]),
            *str(crash).splitlines(),
            "pg_ctl: could not start server",
            "Examine the log output.",
        ]
        raise Crash("\n".join(lines)) from None


def control(host: Host, cluster: Cluster, action: str) -> str:
    """Stop or reload a running server, or describe it. Returns what is printed, or raises Crash."""
    server = postmaster(host, cluster)
    if server is None and action == "stop":
        raise Crash("Cluster is not running.", _NOT_RUNNING)
    if server is None and action == "status":
        raise Crash("pg_ctl: no server running", _NO_SERVER)
    if server is None:
        raise Crash(f'pg_ctl: PID file "{cluster.data}/postmaster.pid" does not exist\nIs server running?')
    if action == "status":
        arguments = " ".join(f'"{word}"' for word in server.argv[1:])
        return f"pg_ctl: server is running (PID: {server.pid})\n{server.exe} {arguments}\n"
    host.processes.signal(server.pid, Signal.HUP if action == "reload" else Signal.INT)
    return ""
