"""An environment that pages an agent and pays it for what happens to the system.

The public names are in `__all__`. `docs/architecture.md` says how the packages fit together.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from oncall_env.common.extras import naming_extras
from oncall_env.common.version import VERSION

if TYPE_CHECKING:
    from oncall_env.agents.tools import tool_schemas
    from oncall_env.client import OncallEnv
    from oncall_env.common.protocol import (
        Diagnose,
        Dials,
        Finish,
        ReadLog,
        RunCommand,
        SearchLogs,
        Setup,
        Spec,
        SuggestFix,
    )
    from oncall_env.env.environment import OncallEnvironment
    from oncall_env.env.episode import Episode
    from oncall_env.env.models import OncallAction, OncallObservation
    from oncall_env.evaluation.audit import audit
    from oncall_env.evaluation.text_env import TextEnv, TextTurn
    from oncall_env.integrations.verifiers_taskset import VerifiersEnv, VerifiersHarness, VerifiersTaskset
    from oncall_env.training.tools import OncallTools

__version__ = VERSION

__all__ = [
    "Diagnose",
    "Dials",
    "Episode",
    "Finish",
    "OncallTools",
    "ReadLog",
    "RunCommand",
    "SearchLogs",
    "Setup",
    "Spec",
    "SuggestFix",
    "TextEnv",
    "TextTurn",
    "audit",
    "tool_schemas",
]
# It lists only what can be loaded, since verifiers loads every name in it to find a package's taskset.
if find_spec("openenv"):
    __all__ += ["OncallAction", "OncallEnv", "OncallEnvironment", "OncallObservation"]
if find_spec("verifiers"):
    __all__ += ["VerifiersEnv", "VerifiersHarness", "VerifiersTaskset"]

# Importing OpenEnv takes seconds, so a name is loaded only when it is asked for.
_MODULES = {
    "Episode": "env.episode",
    "OncallAction": "env.models",
    "OncallEnv": "client",
    "OncallEnvironment": "env.environment",
    "OncallObservation": "env.models",
    "OncallTools": "training.tools",
    "TextEnv": "evaluation.text_env",
    "TextTurn": "evaluation.text_env",
    "VerifiersEnv": "integrations.verifiers_taskset",
    "VerifiersHarness": "integrations.verifiers_taskset",
    "VerifiersTaskset": "integrations.verifiers_taskset",
    "audit": "evaluation.audit",
    "tool_schemas": "agents.tools",
}


def __getattr__(name: str) -> Any:
    if name not in __all__ and name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with naming_extras():
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'common.protocol')}"), name)
