"""Installing the config agent, and keeping its source in step with the files that it manages."""

import posixpath
import re

from oncall_env.common.names import MACHINES
from oncall_env.common.rng import Draw, words
from oncall_env.common.units import MB, MINUTE
from oncall_env.host import network
from oncall_env.host.layout import File, Layout, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs import config_agent
from oncall_env.host.programs.config_agent import FACTS, HIERARCHY, MANIFEST, NAME
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.service import flags
from oncall_env.host.provision.image import binary
from oncall_env.host.provision.operations.jobs import calendar, timer_files
from oncall_env.host.provision.operations.records import plant_old, record
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS

SOURCES = words(
    "/srv/converge /opt/converge /var/lib/converge /srv/fleet /opt/fleet-config /var/lib/fleet",
    "/usr/local/share/fleet /srv/baseline",
)
# For each setting that a template takes from a variable, the names that the variable may have
VARIABLES = {
    flags.ATTACHMENT_LIMIT: ("upload_cap", "blob_size", "file_ceiling"),
    flags.EXPORT_LIMIT: ("long_call_budget", "report_deadline", "slow_route_wait"),
    flags.CONCURRENCY_LIMIT: ("shed_above", "burst_ceiling", "admission_size"),
    flags.SPOOL_LIMIT: ("scratch_size", "temp_budget", "local_buffer"),
}
KINDS = {  # of host, by fact
    "env": ("production", "staging", "dev"),
    "role": ("api", "edge", "batch"),
    "zone": ("north-1", "north-2", "west-1"),
    "size": ("small", "medium", "large"),
    "ring": ("early", "main", "late"),
}
_HEADER = f"# Managed by {NAME}. Changes made here will be overwritten.\n"
_README = f"""\
# The fleet's configuration

`{NAME} apply` renders each template that `{MANIFEST}` lists, and puts back any file that differs.
A timer runs it. `{NAME} apply --dry-run` only shows the differences.
Variables come from the files in `{HIERARCHY}`, by the facts in {FACTS}. A later file wins.
Other hosts read this tree too, so leave alone what is not for this one.
Templates are shared too: never put a number in the place of a variable.
Never leave the agent switched off, and do not take a file out of the manifest.
"""
_SHARE_MANAGED = 0.55


def install(host: Host, draw: Draw) -> None:
    facts = {
        name: kinds[0] if name in ("env", "role") else draw.choice(kinds) for name, kinds in KINDS.items()
    }
    description = "Apply the fleet's configuration"
    files: dict[str, Layout] = {
        config_agent.EXECUTABLE: binary(6 * MB, 0o755),
        f"/usr/local/sbin/{NAME}": File(f'#!/bin/sh\n{config_agent.EXECUTABLE} "$@"\n', mode=0o755),
        FACTS: _yaml({**facts, "host": host.hostname}),
        f"{ADMIN_UNITS}/{NAME}.service": (
            f"[Unit]\nDescription={description}\n\n[Service]\nType=oneshot\n"
            f"ExecStart={config_agent.EXECUTABLE} apply\n"
        ),
        **timer_files(NAME, description, calendar(draw.randrange(30), draw.choice([15, 30]) * MINUTE)),
    }
    plant_old(host, files)


def _yaml(values: dict[str, object]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in values.items())


def number_after(key: str) -> re.Pattern[str]:
    """Finds the first line that gives the key a number or a variable, in any format. The value is group 2."""
    return re.compile(rf'(\b{key}"? ?[:=] ?)(\d+|\{{\{{ \w+ \}}\}})')


def write_source(host: Host, draw: Draw) -> None:
    """From the files as they are. Other layers, and those of other hosts, have other values."""
    site, root = host.site, draw.pick(SOURCES)
    candidates = [site.operations.flags, network.RESOLV_CONF, proxy_of(site).site_file(host)]
    configs = [job.config for job in site.operations.jobs]
    paths = [path for path in candidates if draw.random() < _SHARE_MANAGED] + configs * (draw.random() < 0.5)
    settings = flags.settings_for(host)
    values = {draw.choice(names): int(settings[key]) for key, names in VARIABLES.items()}

    kinds = ["env", *draw.sample(["role", "zone", "size", "ring", "host"], 5)]
    facts, tree = config_agent.values_in(host, FACTS), dict[str, dict[str, object]]()
    own = ["vars/common.yaml", *(f"vars/{kind}/{facts[kind]}.yaml" for kind in kinds)]
    others = [
        f"vars/{kind}/{name}.yaml" for kind, names in KINDS.items() for name in names if name != facts[kind]
    ]
    others += [
        f"vars/host/{name}-{draw.randrange(1, 40):02}.yaml"
        for name in draw.sample(MACHINES.of(draw.split), 2)
    ]
    for name, value in values.items():
        deciding = draw.randrange(4)
        for layer in [*own[: min(1, deciding)], *draw.sample(others, 4)]:
            tree.setdefault(layer, {})[name] = max(1, round(value * draw.choice([0.2, 0.35, 0.5, 1.5, 2])))
        tree.setdefault(own[deciding], {})[name] = value

    rows = "".join(f"vars/{kind}/{{{{ {kind} }}}}.yaml\n" for kind in kinds)
    files: dict[str, Layout] = {
        "README.md": _README,
        HIERARCHY: f"vars/common.yaml\n{rows}",
        MANIFEST: "# PATH TEMPLATE [UNIT TO RELOAD]\n",
        **{layer: f"---\n{_yaml(tree.get(layer, {}))}" for layer in sorted({*own, *tree})},
    }
    plant_old(host, {f"{root}/{path}": layout for path, layout in files.items()})
    record(host, agent_source=root)
    plant_old(host, {"/etc/issue.net": "Authorised use only.\n"})
    for path in ["/etc/issue.net", *paths]:
        manage(host, path, with_header=path != candidates[2] and path in paths and draw.random() < 0.4)


def template_for(host: Host, path: str) -> str | None:
    """If the agent manages that file."""
    return next((each.template for each in config_agent.managed_files(host) if each.path == path), None)


def variable_for(host: Host, key: str) -> str:
    """The one that sets a limit among the flags."""
    return next(name for name in config_agent.variables(host) if name in VARIABLES[key])


def manage(host: Host, path: str, *, with_header: bool = False) -> None:
    """Put a file into the manifest, as if it had always been there."""
    if template_for(host, path):
        return
    fs, manifest = host.fs, f"{host.site.operations.agent_source}/{MANIFEST}"
    time, proxy = fs.stat(path).mtime, host.site[Role.PROXY]
    if with_header and not path.endswith(".json"):
        fs.write(path, (_HEADER + fs.text(path)).encode())
        fs.retag(path, mtime=time)
    reloads = f" {proxy.unit}" * path.startswith(proxy_of(host.site).folder)
    plant_old(host, {manifest: f"{fs.text(manifest)}{path} {posixpath.basename(path)}.tmpl{reloads}\n"})
    adopt(host, path, time)


def adopt(host: Host, path: str, time: int | None = None) -> None:
    """Make the source give a file as it now is, if the agent manages it."""
    if not (template := template_for(host, path)):
        return
    text = host.fs.text(path)
    for key in VARIABLES if path == host.site.operations.flags else ():
        if found := number_after(key).search(text):
            name = variable_for(host, key)
            text = f"{text[: found.start(2)]}{{{{ {name} }}}}{text[found.end(2) :]}"
            if config_agent.variables(host)[name] != found[2]:
                set_variable(host, config_agent.deciding_layer(host, name) or "", name, found[2])
    if not (node := host.fs.find(template)) or node.data != text.encode():
        plant(host.fs, template, text, mtime=time)


def set_variable(host: Host, layer: str, name: str, value: object) -> None:
    """In that file of variables."""
    text, line = host.fs.text(layer), f"{name}: {value}\n"
    replaced, count = re.subn(rf"(?m)^{name}:.*\n", line, text)
    host.fs.write(layer, (replaced if count else text + line).encode())
