"""The file that says where the cluster is."""

from functools import lru_cache
from typing import NamedTuple

from oncall_env.cluster.workstation import KUBECONFIG
from oncall_env.commands.cluster.kubectl.api.decoding import Field
from oncall_env.commands.cluster.kubectl.api.metadata import Manifest
from oncall_env.commands.cluster.kubectl.errors import Invalid, error
from oncall_env.commands.cluster.kubectl.output.documents import load
from oncall_env.commands.options import Options
from oncall_env.commands.registry import Invocation


class Context(NamedTuple):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class Kubeconfig(NamedTuple):
    document: Manifest  # shared between commands, so copy it before changing it
    current: str
    contexts: dict[str, Context]
    servers: dict[str, str]  # by cluster


@lru_cache(maxsize=32)  # parsing YAML takes longer than most commands do
def _parse(text: str) -> Kubeconfig:
    root = Field(next(iter(load(text)), {}))
    contexts = {
        entry["name"].read(""): Context(*(entry["context"][key].read("") for key in Context._fields))
        for entry in root["contexts"].entries()
    }
    servers = {
        entry["name"].read(""): entry["cluster.server"].read("") for entry in root["clusters"].entries()
    }
    for entry in root["users"].entries():
        entry["user"].read(Manifest())
    return Kubeconfig(root.value, root["current-context"].read(""), contexts, servers)


def location(run: Invocation, options: Options) -> str:
    return run.path(options.value("kubeconfig") or run.call.env.get("KUBECONFIG") or KUBECONFIG)


def read(run: Invocation, options: Options) -> Kubeconfig:
    path = location(run, options)
    try:
        return _parse(run.host.fs.text(path))
    except OSError as problem:
        if "kubeconfig" in options:
            raise error(f"stat {options.value('kubeconfig')}: {str(problem.strerror).lower()}") from None
        return _parse("")
    except (ValueError, Invalid) as problem:
        raise error(f'error loading config file "{path}": {problem}') from None
