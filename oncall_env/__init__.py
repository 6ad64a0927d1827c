"""An environment that pages an agent and pays it for what happens to the system.

The public names are in `__all__`. `docs/architecture.md` says how the packages fit together.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncall_env.common.version import VERSION

if TYPE_CHECKING:
    from oncall_env.client import OncallEnv
    from oncall_env.common.protocol import (
        Diagnose,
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
    from oncall_env.training.tools import OncallTools

__version__ = VERSION

__all__ = [
    "Diagnose",
    "Episode",
    "Finish",
    "OncallAction",
    "OncallEnv",
    "OncallEnvironment",
    "OncallObservation",
    "OncallTools",
    "ReadLog",
    "RunCommand",
    "SearchLogs",
    "Setup",
    "Spec",
    "SuggestFix",
    "audit",
]

# Importing OpenEnv takes seconds, so a name is loaded only when it is asked for.
_MODULES = {
    "Episode": "env.episode",
    "OncallAction": "env.models",
    "OncallEnv": "client",
    "OncallEnvironment": "env.environment",
    "OncallObservation": "env.models",
    "OncallTools": "training.tools",
    "audit": "evaluation.audit",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'common.protocol')}"), name)
