"""How the expert reads the configs of the backends that a service calls."""

import re

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.configs import ConfigFile, read_config


def backends_in(config: ConfigFile) -> dict[str, str]:
    """Their names, by the section of the caller's config."""
    names = ((re.fullmatch(r"(upstream\d?)\.name", key), name) for key, name in config.values.items())
    return {found[1]: name for found, name in names if found}


def read_backends(caller: ConfigFile) -> Play[dict[str, ConfigFile]]:
    """By name, with those that they call in turn."""
    configs = {}
    for name in backends_in(caller).values():
        configs[name] = yield from read_config(name)
        configs |= yield from read_backends(configs[name])
    return configs
