"""The values of PostgreSQL's settings: what it accepts, and how it shows them."""

import re

from oncall_env.common.units import DAY, GB, HOUR, KB, MB, MINUTE
from oncall_env.host.programs.settings_table import InvalidSetting, Setting, read_table

SETTINGS = read_table(__package__)
_OF_SIZE = {"B": 1, "kB": KB, "MB": MB, "GB": GB, "TB": KB * GB}
_OF_TIME = {"us": 1, "ms": 1000, "s": 10**6, "min": MINUTE * 10**6, "h": HOUR * 10**6, "d": DAY * 10**6}
_BASES = {**_OF_SIZE, **_OF_TIME, "8kB": 8 * KB}
_NUMBER = re.compile(
    r"\s*([-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)\s*(\w*)\s*"
)
_ZONE = re.compile(r"(?i)UTC|GMT|Zulu|localtime|[A-Z]+/[\w/+-]+|[A-Z]*[-+]?[0-9].*|[CEMW]ET|[EHM]ST")
_FORMER_NAMES = {"archive": "replica", "hot_standby": "replica", "debug": "debug2"}
_IN_OCTAL = ("data_directory_mode", "log_file_mode", "unix_socket_permissions")


def truth(text: str) -> bool | None:
    """Any beginning of a word will do, if only one word has it."""
    words = {
        "true": True,
        "yes": True,
        "on": True,
        "1": True,
        "false": False,
        "no": False,
        "off": False,
        "0": False,
    }
    meanings = {meaning for word, meaning in words.items() if word.startswith(text.lower())}
    return meanings.pop() if len(meanings) == 1 else None


def setting_named(name: str) -> Setting:
    """One with a dot belongs to an extension, and may be anything. Raises InvalidSetting."""
    if "." in name:
        return Setting(name.lower(), "string", "", "", "", "user")
    if name.lower() not in SETTINGS:
        raise InvalidSetting(f'unrecognized configuration parameter "{name}"')
    return SETTINGS[name.lower()]


def _invalid(setting: Setting, text: str, hint: str = "") -> InvalidSetting:
    return InvalidSetting(
        f'invalid value for parameter "{setting.name}": "{text}"' + f"\nHINT:  {hint}" * bool(hint)
    )


def value_of(setting: Setting, text: str) -> str:
    """As pg_settings has it, so a number is in the setting's own unit. Raises InvalidSetting."""
    if setting.context == "internal":
        raise InvalidSetting(f'parameter "{setting.name}" cannot be changed')
    if setting.type in ("integer", "real"):
        return _number(setting, text)
    meaning = {True: "on", False: "off", None: ""}[truth(text)]
    if setting.type == "bool":
        if not meaning:
            raise InvalidSetting(f'parameter "{setting.name}" requires a Boolean value')
        return meaning
    if setting.type == "enum":
        choices = {choice.lower(): choice for choice in setting.accepts.split("|")}
        for word in (text.lower(), meaning or None, _FORMER_NAMES.get(text.lower())):
            if word in choices:
                return choices[word]
        raise _invalid(setting, text, f"Available values: {', '.join(choices.values())}.")
    if setting.name.lower().endswith("timezone") and not _ZONE.fullmatch(text):
        raise _invalid(setting, text)
    return text


def _units_of(setting: Setting) -> dict[str, int]:
    return {} if not setting.unit else _OF_TIME if setting.unit in _OF_TIME else _OF_SIZE


def _number(setting: Setting, text: str) -> str:
    found, units = _NUMBER.fullmatch(text), _units_of(setting)
    if not found or (found[2] and found[2] not in units):
        *most, last = [f'"{unit}"' for unit in units] or [""]
        hint = f"Valid units for this parameter are {', '.join(most)}, and {last}."
        raise _invalid(setting, text, hint if found and units else "")
    is_octal = setting.type == "integer" and re.fullmatch(r"0[0-7]+", found[1])
    number = int(found[1], 8) if is_octal else float(found[1])
    number = number * units[found[2]] / _BASES[setting.unit] if found[2] else number
    if setting.type == "integer" and abs(number) > 2**31:
        raise _invalid(setting, text, "Value exceeds integer range.")
    value = str(round(number)) if setting.type == "integer" else f"{number:g}"
    if setting.limits and not setting.allows(value):
        raise InvalidSetting(
            f'{f"{value} {setting.unit}".strip()} is outside the valid range for parameter "{setting.name}" '
            "({} .. {})".format(*setting.limits)
        )
    return value


def shown(setting: Setting, value: str) -> str:
    """As SHOW has it: a number is in the largest unit that leaves it whole."""
    if setting.name in _IN_OCTAL:
        return f"{int(value):04o}"
    if not setting.unit or float(value) <= 0:
        return value
    amount = round(float(value) * _BASES[setting.unit])
    return next(
        f"{amount // size}{unit}" for unit, size in reversed(_units_of(setting).items()) if not amount % size
    )
