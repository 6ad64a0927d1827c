"""Training a model on episodes: SFT, then GRPO. Most of it needs the extra `train` or `unsloth`.

It may use `evaluation` and all below it.
"""

import os

for _switch in ("HF_HUB_DISABLE_TELEMETRY", "UNSLOTH_DISABLE_STATISTICS", "TRL_EXPERIMENTAL_SILENCE"):
    os.environ.setdefault(_switch, "1")


class CannotTrain(Exception):
    """Something that the user can put right. The message says how."""
