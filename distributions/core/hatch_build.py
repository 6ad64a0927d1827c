"""Adds the package, which lies two directories up in the repository, and beside this file in an sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddPackage(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            here = Path(self.root)
            root = here if (here / "PKG-INFO").exists() else here.parent.parent
            build_data["force_include"][str(root / "oncall_env")] = "oncall_env"
