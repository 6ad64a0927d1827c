"""The size options that du and df share."""

from typing import NamedTuple

from oncall_env.commands.human import human_size, parse_size
from oncall_env.commands.options import Options, UsageError
from oncall_env.common.units import KB, MB


class Units(NamedTuple):
    block: int = KB
    suffix: str = ""
    human_base: int = 0

    def show(self, size: int) -> str:
        if self.human_base:
            return human_size(size, self.human_base)
        return f"{-(-size // self.block)}{self.suffix}"


_FIXED = {
    "b": Units(1),
    "k": Units(KB),
    "m": Units(MB),
    "h": Units(human_base=1024),
    "si": Units(human_base=1000),
}


def chosen_units(options: Options) -> Units:
    choice = options.last_of("B", *_FIXED) or "k"
    if choice != "B":
        return _FIXED[choice]
    text = options.value("B")
    if not (block := parse_size(text)):
        raise UsageError(f"invalid -B argument '{text}'")
    return Units(block, text.upper() if text.isalpha() else "")
