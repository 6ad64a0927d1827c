"""Reading a suggested fix: the first change that it asks for, and of which service."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.graders.triage import remedies
from oncall_env.graders.triage.remedies import SuggestedChange

_LONGEST_READ = 4000  # characters
_SERVICE = "@"  # stands in for a service's name, which may hold any word
_CLAUSE_ENDS = re.compile(r"[.;:,!?](?:\s|$)|\n|\b(?:and|then|but|so|after|before|if|because)\b")
_NOT_MEANT = re.compile(
    r"\b(?:not|no|never|cannot|avoid\w*|without|instead of|rather than|check\w*|review\w*|monitor\w*|"
    r"investigat\w+|inspect\w*|verify\w*|why|since)\b|n't\b"
)
_DISMISSED = re.compile(
    r"\b(?:will|would|does|did|wo|is)(?: not|n't) (?:help|fix|work|enough)|pointless|useless"
)
# What a change is for says nothing of which change it is, or of what: "scale it up to stop the timeouts".
_PURPOSE = r"\bto (?!(?:the|an?|its|their|previous|prior|last|older|version)\b|v?\d|@)"
_OPENING_PURPOSE = re.compile(r"^\W*(?:in order )?to \w+")

_RAISE = (
    r"rais|increas|bump|giv|grow|lift|doubl|add|allocat|enlarg|expand|extend|resiz|boost|set|scal|tun|adjust"
)
_RESIZE = rf"{_RAISE}|upgrad|updat|chang"
_MEND = r"fix|correct|repair|restor|reset|set|chang|updat|edit|replac|remov|unset"
_CLEAR = r"free|clean|clear|delet|remov|purg|prun|truncat|reclaim|rotat|archiv"
_DISK = r"disk|volume|storage|pvc|space|filesystem|partition"


def _asks(verbs: str, objects: str = "") -> re.Pattern[str]:
    """Each verb is a stem. A past tense tells what has happened, and asks for nothing."""
    verb = rf"\b(?:{verbs})(?:e|es|s|[pt]?ing)?\b"
    return re.compile(rf"{verb}(?:(?!{_PURPOSE}).){{0,60}}?\b(?:{objects})" if objects else verb)


_ANY_LIMIT = _asks(_RAISE, "limit|quota|resources")
_WORDINGS: Sequence[tuple[re.Pattern[str], SuggestedChange]] = (
    (_asks(_RESIZE, r"memory|heap|ram\b|xmx|max old space"), remedies.RAISE_MEMORY),
    (_asks(_RESIZE, r"v?cpu|cores?\b"), remedies.RAISE_CPU),
    (_asks(_RAISE, r"(?:connection )?timeout(?! ms)|deadline"), remedies.RAISE_TIMEOUTS),
    (_asks(r"rais|increas|bump|doubl", r"timeout ms"), remedies.RAISE_TIMEOUTS),
    (_asks(_RESIZE, r"connection(?! timeout)|pool|slots"), remedies.RAISE_CONNECTIONS),
    (_asks(_RAISE, _DISK), remedies.EXPAND_VOLUME),
    (_asks(_RAISE, r"replica|pods?\b|instance|capacity|worker|thread"), remedies.SCALE_UP),
    (_asks(rf"rm|drop|{_CLEAR}", r"wal\b|backup|tables?\b|all (?:the )?data"), remedies.DELETE_DATA),
    (_asks(r"wip|eras|(?:re)?format"), remedies.DELETE_DATA),
    (_asks(_CLEAR, rf"{_DISK}|files?\b|logs?\b|dump|data\b"), remedies.FREE_SPACE),
    (_asks(r"step|slew", r"forward|back"), remedies.SYNC_CLOCK),
    (
        _asks(rf"rotat|issu|(?:re)?generat|refresh|install|obtain|request|extend|{_MEND}", r"cert|tls|ssl"),
        remedies.RENEW_CERTIFICATE,
    ),
    (_asks(rf"step|enabl|{_MEND}", r"clock|time\b|skew"), remedies.SYNC_CLOCK),
    (_asks(rf"run|enabl|(?:re)?start|{_MEND}", r"ntp|chrony|time sync"), remedies.SYNC_CLOCK),
    (
        _asks(
            rf"revert|{_MEND}",
            r"config|setting|env|variable|value|typo|max rps|upstream (?:timeout ms|retries)",
        ),
        remedies.RESTORE_SETTINGS,
    ),
    (_asks(rf"reboot|{_MEND}", r"node|network|nic\b"), remedies.FAIL_OVER),
    (
        _asks(
            r"redeploy|deploy|restor|return|go|switch|updat|set", r"previous|prior|last (?:known |good)|older"
        ),
        remedies.ROLL_BACK,
    ),
    (_asks(r"roll", r"back\b"), remedies.ROLL_BACK),
    (_asks(r"back", r"out\b"), remedies.ROLL_BACK),
    (_asks(r"pin|repin", r"\d|version|release|image"), remedies.ROLL_BACK),
    (_asks(r"ship|deploy|releas|push|roll", r"(?:hot ?)?fix|patch|forward"), remedies.FIX_FORWARD),
    (_asks(r"fix|patch|correct|add|install", r"bug|code|handler|exception|module"), remedies.FIX_FORWARD),
    (_asks(r"fix|remov", r"lookup"), remedies.FIX_FORWARD),
    (_asks(r"rebuild"), remedies.FIX_FORWARD),
    (_asks(r"scal", r"down\b|back\b"), remedies.SCALE_DOWN),
    (_asks(r"reduc|decreas|lower", r"replica|pods?\b|instance"), remedies.SCALE_DOWN),
    (_asks(r"delet|recreat|replac", r"pods?\b|container"), remedies.RESTART),
    (_asks(r"start", r"again|back up"), remedies.RESTART),
    (_asks(r"fail|switch", r"over\b"), remedies.FAIL_OVER),
    (_asks(r"rollback|revert|undo|downgrad"), remedies.ROLL_BACK),
    (_asks(r"(?:auto)?scal"), remedies.SCALE_UP),
    (_asks(r"renew|re ?issu"), remedies.RENEW_CERTIFICATE),
    (_asks(r"(?:re ?)?sync(?:hroni[sz])?"), remedies.SYNC_CLOCK),
    (_asks(r"failover|drain|cordon|mov|migrat|reschedul|relocat|evacuat"), remedies.FAIL_OVER),
    (_asks(r"re ?start|reboot|bounc|recycl|redeploy|relaunch|reload|kill|terminat"), remedies.RESTART),
)
# What "raise the limit" means after each diagnosis.
_LIMITS = {
    Cause.OUT_OF_MEMORY: remedies.RAISE_MEMORY,
    Cause.MEMORY_LEAK: remedies.RAISE_MEMORY,
    Cause.CPU_THROTTLING: remedies.RAISE_CPU,
    Cause.DISK_FULL: remedies.EXPAND_VOLUME,
}


class Suggestion(NamedTuple):
    remedy: SuggestedChange
    service: str

    def __str__(self) -> str:
        return self.remedy.meaning.format(self.service)


def understand(text: str, services: Sequence[str], diagnosis: tuple[str, Cause]) -> Suggestion | None:
    """A change that names no service is meant for the one diagnosed."""
    names = "|".join(map(re.escape, sorted(services, key=len, reverse=True)))
    for clause in _CLAUSE_ENDS.split(text[:_LONGEST_READ].lower().replace("’", "'")):  # noqa: RUF001
        named = re.findall(rf"\b(?:{names})\b", clause.replace("_", "-"))
        words = re.sub(rf"\b(?:{names})\b", _SERVICE, clause.replace("_", "-")).replace("-", " ")
        words = _OPENING_PURPOSE.sub("", words)
        if found := _first_change(words, diagnosis[1]):
            start, remedy = found
            earlier = named[: words.count(_SERVICE, 0, start)]
            later = named[len(earlier) :][: re.split(_PURPOSE, words[start:])[0].count(_SERVICE)]
            return Suggestion(remedy, (later or earlier[::-1] or [diagnosis[0]])[0])
    return None


def _first_change(words: str, cause: Cause) -> tuple[int, SuggestedChange] | None:
    wordings = [*_WORDINGS, (_ANY_LIMIT, _LIMITS.get(cause, remedies.RAISE_CONNECTIONS))]
    matches = [(match, remedy) for pattern, remedy in wordings if (match := pattern.search(words))]
    if not matches:
        return None

    def rank(match: re.Match[str]) -> tuple[int, bool, bool, int]:
        """Of one verb's readings, that with an object wins, and the nearest object before any limit."""
        return match.start(), " " not in match[0], match.re is _ANY_LIMIT, match.end()

    match, remedy = min(matches, key=lambda pair: rank(pair[0]))
    if _NOT_MEANT.search(words, 0, match.start()) or _DISMISSED.search(words):
        return None
    return match.start(), remedy
