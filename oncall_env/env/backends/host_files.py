"""Who reads which file of a host, so that a diagnosis may name a file in place of its service."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from oncall_env.graders.host.differences.comparison import is_within
from oncall_env.graders.host.differences.settings import all_sources
from oncall_env.graders.host.differences.settings.source import lines_of
from oncall_env.graders.host.outcome import comparison_of
from oncall_env.host.crontabs import crontab_paths
from oncall_env.host.machine import Host
from oncall_env.host.programs import config_agent
from oncall_env.host.site import Role, Site
from oncall_env.tasks.incidents.incident import Incident

_PATH = re.compile(r"(?<![\w/.])/(?!usr/|bin/|dev/)[\w.@-]+(?:/[\w.@-]+)+")  # all units share programs


def files_read(incident: Incident[Host], host: Host) -> Iterator[tuple[str, str]]:
    """Each path with a unit or a pid that uses it: settings, the paths that those name, code and logs."""
    site = host.site
    settings = [
        (path, source.unit)
        for source in all_sources(comparison_of(incident, host))
        if source.unit
        for path in source.files(host)
    ]
    settings += [(job.config, job.unit) for job in site.operations.jobs]
    settings += [(site.operations.flags, site[Role.APP].unit)] * bool(site.operations.flags)
    for path, unit in settings:
        yield from ((each, unit) for each in (path, *_PATH.findall(" ".join(lines_of(host, [path])))))
    yield from ((each.log, each.unit) for each in site.services.values())
    for process in host.processes:
        opened = (each.path for each in (process.log, *process.files) if each)
        yield from ((path, str(process.pid)) for path in (*opened, *filter(_PATH.fullmatch, process.argv)))


def readers(incident: Incident[Host], name: str) -> list[str]:
    """The units, pids and scripts that use the file of that path or bare name, at the page or before."""
    found = []
    for host in (incident.world, incident.before):
        paths = {_real(host, name), *_rendered_from(incident, name)}
        found += [
            reader
            for path, reader in files_read(incident, host)
            if _real(host, path) in paths or posixpath.basename(path) == name
        ]
        if name.startswith("/") and host.fs.find(name):
            found += [unit for folder, unit in _folders(host.site) if is_within(_real(host, name), folder)]
    return [*found, *_scheduled_in(incident, name)]


def _folders(site: Site) -> list[tuple[str, str]]:
    """Those that belong to one unit, with all that they hold."""
    folders = [
        *((posixpath.dirname(each.config), each.unit) for each in site.services.values()),
        (site.app_root, site[Role.APP].unit),
        (site.data_directory, site[Role.DATABASE].unit),
        ("/etc/letsencrypt", site[Role.PROXY].unit),
        (site.operations.agent_source, config_agent.NAME),
        (posixpath.dirname(config_agent.FACTS), config_agent.NAME),
    ]
    return [each for each in folders if each[0] not in ("", "/etc")]


def _scheduled_in(incident: Incident[Host], path: str) -> list[str]:
    """The scripts and units that the faults put in a crontab. With the rest it would name every job."""
    if path not in crontab_paths(incident.struck.fs):
        return []
    healthy = lines_of(incident.before, [path])
    added = " ".join(line for line in lines_of(incident.struck, [path]) if line not in healthy)
    return [*map(posixpath.basename, _PATH.findall(added)), *re.findall(r"systemctl start (\S+)", added)]


def _real(host: Host, path: str) -> str:
    with suppress(OSError):
        return host.fs.realpath(path) if path.startswith("/") else path
    return path


def _rendered_from(incident: Incident[Host], path: str) -> Iterator[str]:
    """The managed files that a template or a layer goes into.

    Only those that differ from the healthy host's count, or a common layer would name every service at once.
    """
    host = incident.world
    with suppress(config_agent.AgentError):
        for file in config_agent.managed_files(host):
            names = re.findall(r"\{\{ *(\w+)", " ".join(lines_of(host, [file.template])))
            is_source = path == file.template or (
                path in config_agent.layers(host)
                and not config_agent.values_in(host, path).keys().isdisjoint(names)
            )
            if is_source and lines_of(host, [file.path]) != lines_of(incident.before, [file.path]):
                yield _real(host, file.path)
