"""numfmt. The interpreter's own ignores `--to` beside `--format`, and cannot pick a field."""

import math
import re
from fractions import Fraction

from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation, command

_PREFIXES = " KMGTPEZY"
_BASES = {"none": 0, "si": 1000, "iec": 1024, "iec-i": 1024, "auto": 1000}
_NUMBER = re.compile(r"(-?[0-9]{1,27}(?:\.([0-9]{1,18}))?)(?:([KMGTPEZY])(i?))?")
_FORMAT = re.compile(r"([^%]*)%'?(-?)([1-9]\d{0,2})?(?:\.(\d))?f([^%]*)")
_INVALID = 2


def _rounded(value: Fraction, decimals: int, method: str) -> Fraction:
    size = abs(value) * 10**decimals
    grows = {"up": value > 0, "down": value < 0, "from-zero": True, "towards-zero": False}.get(method)
    whole = int(size + Fraction(1, 2)) if grows is None else math.ceil(size) if grows else int(size)
    return Fraction(whole if value > 0 else -whole, 10**decimals)


def _scaled(value: Fraction, decimals: int | None, options: Options) -> str:
    base, method, power = _BASES[options.value("to")], options.value("round", "from-zero"), 0
    while abs(value) >= base and power < len(_PREFIXES) - 2:
        value, power = value / base, power + 1
    kept = int(abs(value) < 10) if decimals is None else min(decimals, 3 * power)
    value = _rounded(value, kept, method)
    if abs(value) >= base:
        value, power = value / base, power + 1
    decimals = int(abs(value) < 10 and power > 0) if decimals is None else decimals
    return f"{float(value):.{decimals}f}" + (
        _PREFIXES[power] + "i" * (options.value("to") == "iec-i")
    ) * bool(power)


def _converted(word: str, form: re.Match[str], options: Options) -> str | None:
    suffix, source = options.value("suffix"), options.value("from", "none")
    number = _NUMBER.fullmatch(word.removesuffix(suffix))
    if not number or (number[3] and source == "none"):
        return None
    value = Fraction(number[1]) * (1024 if number[4] else _BASES[source]) ** _PREFIXES.index(number[3] or " ")
    value = value * options.integer("from-unit", 1) / options.integer("to-unit", 1)
    before, left, width, precision, after = form.groups()
    if options.value("to", "none") == "none":
        decimals = int(precision or len(number[2] or "") * (not number[3]))
        value = _rounded(value, decimals, options.value("round", "from-zero"))
        text = f"{float(value):.{decimals}f}" if decimals else str(value)
    else:
        text = _scaled(value, int(precision) if precision else None, options)
    padding = int(left + width) if width else options.integer("padding", 0)
    return before + (text + suffix).rjust(padding).ljust(-padding) + after


def _check(options: Options) -> None:
    choices = {
        "from": _BASES.keys(),
        "to": _BASES.keys() - {"auto"},
        "round": {"up", "down", "from-zero", "towards-zero", "nearest"},
        "invalid": {"abort", "fail", "warn", "ignore"},
    }
    for key, known in choices.items():
        if key in options and options.value(key) not in known:
            raise UsageError(f"invalid argument '{options.value(key)}' for '--{key}'")
    if not all(0 < options.integer(key, 1) < 2**60 for key in ("from-unit", "to-unit")):
        raise UsageError("invalid unit size")
    if abs(options.integer("padding", 0)) > 999:
        raise UsageError("invalid padding value")


def _is_chosen(place: int, fields: str) -> bool:
    spans = [re.fullmatch(r"([0-9]{0,6})(-?)([0-9]{0,6})", span) for span in fields.split(",", 99)]
    if not all(spans):
        raise UsageError(f"invalid field value '{fields}'")
    return any(int(s[1] or 1) <= place <= int(s[3] or (place if s[2] else s[1] or 0)) for s in spans if s)


@command(
    "numfmt",
    "from= to= from-unit= to-unit= suffix= padding= format= round= field= "
    "d|delimiter= header=? invalid= grouping",
    as_caller=True,
)
def numfmt(run: Invocation) -> None:
    options, delimiter = run.options, run.options.value("d")
    _check(options)
    if not (form := _FORMAT.fullmatch(options.value("format", "%f"))):
        raise UsageError(f"unsupported format '{options.value('format')}'")
    lines = run.operands or run.read("-").data.decode(errors="replace").splitlines()
    headers = options.integer("header", 1) if options.value("header") else int("header" in options)
    for index, line in enumerate(lines):
        line = line if delimiter or index < headers else re.sub(r"(?<=\S)\t", " ", line)
        cells = line.split(delimiter) if delimiter else re.findall(r"\s*+\S+|\s+", line)
        for place, cell in enumerate(cells if index >= headers else [], start=1):
            run.spend(effort=30)
            if not _is_chosen(place, options.value("field", "1")):
                continue
            if (text := _converted(cell.strip(), form, options)) is not None:
                is_padded = not delimiter and cell[0].isspace()  # and so keeps its width
                cells[place - 1] = (
                    " " * (place > 1) + text.rjust(len(cell) - (place > 1)) if is_padded else text
                )
            elif (policy := options.value("invalid", "abort")) != "ignore":
                run.fail(f"invalid number: '{cell.strip()}'", _INVALID * (policy != "warn"))
                if policy == "abort":
                    return
        run.print(delimiter.join(cells))
