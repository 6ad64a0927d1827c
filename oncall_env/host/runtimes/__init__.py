"""The runtimes that a site's own services are written for. Each has a folder, and registers itself.

Code outside that folder never asks which one it has: it uses `Runtime`, and `Error` for what a log says.
"""

from oncall_env.host.runtimes import jvm, python
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.logs import LogStyle
from oncall_env.host.runtimes.node import NODE
from oncall_env.host.runtimes.runtime import RUNTIMES, Runtime, error_pattern, runtime_of

__all__ = ["NODE", "RUNTIMES", "Error", "LogStyle", "Runtime", "error_pattern", "jvm", "python", "runtime_of"]
