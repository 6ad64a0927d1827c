"""How a run was started, so that `--resume` takes up that run and no other."""

from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel

from oncall_env.training import CannotTrain

_FILE = "origin.json"


class RunOrigin(BaseModel):
    """The fields after `stage` are flags."""

    format: Literal[1] = 1
    stage: str
    model: str | None = None
    episodes: list[Path] | None = None
    role: str | None = None

    def resumed_in(self, directory: Path) -> "RunOrigin":
        """A flag that is left out keeps its value, and one that differs is refused."""
        if not (directory / _FILE).is_file():
            return self
        earlier = RunOrigin.model_validate_json((directory / _FILE).read_bytes())
        if earlier.stage != self.stage:
            raise CannotTrain(f"{directory} holds a run of {earlier.stage}: choose another directory")
        if changed := [f"--{flag}" for flag, value in self if value and value != getattr(earlier, flag)]:
            raise CannotTrain(
                f"the run in {directory} began with another {' and '.join(changed)}: "
                "leave that out to resume it, or choose another directory"
            )
        return earlier

    def save_in(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        draft = directory / f"{uuid4()}.tmp"  # several processes may write at once
        draft.write_text(self.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(directory / _FILE)
