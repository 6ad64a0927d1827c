"""A rule of logrotate's, and what each directive does to it."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from oncall_env.common.units import GB, KB, MB

SCRIPTS = ("firstaction", "prerotate", "preremove", "postrotate", "lastaction")
_PERIODS = ("hourly", "daily", "monthly", "yearly")
_SWITCHES = [
    "compress",
    "delaycompress",
    "copytruncate",
    "copy",
    "renamecopy",
    "missingok",
    "sharedscripts",
    "dateext",
]
_WITHOUT_EFFECT = ("shred", "noshred", "allowhardlink", "noallowhardlink", "mailfirst", "maillast")
# The directives that take no value. Another may follow on the same line.
FLAGS: dict[str, dict[str, Any]] = {
    **{period: {"period": period, "size": 0} for period in _PERIODS},
    **{switch: {switch: True} for switch in (*_SWITCHES, "dateyesterday", "datehourago", "ignoreduplicates")},
    **{f"no{switch}": {switch: False} for switch in _SWITCHES},
    **{name: {} for name in _WITHOUT_EFFECT},
    "copytruncate": {"copytruncate": True, "renamecopy": False},
    "renamecopy": {"renamecopy": True, "copytruncate": False},
    "ifempty": {"ifempty": True},
    "notifempty": {"ifempty": False},
    "nocreate": {"create": None},
    "nocreateolddir": {"createolddir": None},
    "nomail": {"mail": ""},
    "noolddir": {"olddir": ""},
}
_COUNTS = {
    "rotate": "rotation count",
    "start": "start count",
    "minage": "minimum age",
    "maxage": "maximum age",
    "shredcycles": "shred cycles",
}
_TEXTS = [
    "olddir",
    "mail",
    "dateformat",
    "extension",
    "addextension",
    "compressext",
    "uncompresscmd",
    "compressoptions",
]
_COMPRESSED = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst", "compress": ".Z", "zip": ".zip"}
_MAX_DATEFORMAT = 128
_UNITS = {"": 1, "k": KB, "K": KB, "M": MB, "G": GB}


class UnknownOption(ValueError):
    """logrotate complains of the line, and follows the rest of the rule."""


@dataclass(frozen=True)
class RotationRule:
    """How some logs are rotated. Fields are named after their directives."""

    patterns: tuple[str, ...] = ()
    period: str = ""
    weekday: int = 0  # from Sunday; 7 is every seventh day
    size: int = 1024 * 1024  # where it is set, it counts in place of the period
    minsize: int = 0
    maxsize: int = 0
    rotate: int = 0  # -1 keeps all
    start: int = 1
    minage: int = 0
    maxage: int = 0
    create: tuple[str, ...] | None = None  # mode, owner and group, as far as they are given
    createolddir: tuple[str, ...] | None = None
    olddir: str = ""
    mail: str = ""
    compress: bool = False
    delaycompress: bool = False
    compresscmd: str = ""
    uncompresscmd: str = ""
    compressoptions: str = ""
    compressext: str = ".gz"
    copytruncate: bool = False
    copy: bool = False
    renamecopy: bool = False
    missingok: bool = False
    ignoreduplicates: bool = False
    ifempty: bool = True
    extension: str = ""
    addextension: str = ""
    dateext: bool = False
    dateformat: str = ""
    dateyesterday: bool = False
    datehourago: bool = False
    sharedscripts: bool = False
    firstaction: str = ""
    prerotate: str = ""
    preremove: str = ""
    postrotate: str = ""
    lastaction: str = ""

    @property
    def scripts(self) -> tuple[str, ...]:
        """All its scripts that are not empty."""
        return tuple(script for name in SCRIPTS if (script := getattr(self, name)).strip())


def changes(name: str, value: str) -> dict[str, Any]:
    """The fields that one directive sets. Raises ValueError for one that is wrong or unknown."""
    if name in FLAGS:
        return FLAGS[name]
    if name in SCRIPTS:
        return {name: value}
    if name == "su" and len(value.split()) < 2:
        raise ValueError("no group for su")
    if name in ("su", "errors"):  # one only changes who does the renaming, and the other is obsolete
        return {}
    if name == "weekly":
        if not re.fullmatch(r"0*[0-7]?", value):
            raise ValueError(f"bad weekly directive '{value}'")
        return {"period": name, "size": 0, "weekday": int(value[-1:] or 0)}
    if name in ("create", "createolddir"):
        words = value.split()
        if len(words) > 3:
            raise ValueError(f"extra arguments for {name}")
        return {name: tuple(words if words and re.fullmatch(r"0?[0-7]{1,4}", words[0]) else ["", *words])}
    if name in _COUNTS:
        count = _number(value)
        if count is None or count < (-1 if name == "rotate" else 0):
            raise ValueError(f"bad {_COUNTS[name]} '{value}'")
        return {} if name == "shredcycles" else {name: count}
    if name in ("size", "minsize", "maxsize"):
        size = _size(value)
        return {name: max(1, size) if name == "size" else size}
    return _text(name, value)


def _text(name: str, value: str) -> dict[str, Any]:
    if name not in (*_TEXTS, "compresscmd"):
        raise UnknownOption(f"unknown option '{name}' -- ignoring line")
    if not value:
        raise ValueError(f"argument expected after {name}")
    if name == "olddir" and len(value.split()) > 1:
        raise ValueError(f"bad olddir path {value}")
    if name == "dateformat" and len(value) > _MAX_DATEFORMAT:
        raise ValueError(f"Date format {value} is too long")
    if name == "compresscmd" and (extension := _COMPRESSED.get(posixpath.basename(value))):
        return {name: value, "compressext": extension}
    return {name: value}


def _size(text: str) -> int:
    """Its last character is its unit, unless that is a digit."""
    digits, unit = (text, "") if text[-1:] in "0123456789" else (text[:-1], text[-1])
    if unit not in _UNITS:
        raise ValueError(f"unknown unit '{unit}'")
    if not re.fullmatch(r"[0-9]{1,18}", digits):
        raise ValueError(f"bad size '{digits}'")
    return int(digits) * _UNITS[unit]


def _number(text: str) -> int | None:
    """As C reads it, where a leading 0 means octal."""
    if re.fullmatch(r"[-+]?0[0-7]{0,10}", text):
        return int(text, 8)
    return int(text, 0) if re.fullmatch(r"[-+]?([1-9][0-9]{0,9}|0[xX][0-9a-fA-F]{1,8})", text) else None
