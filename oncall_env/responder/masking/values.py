"""Where a value ends, and whether it looks like a secret."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

from oncall_env.causes import Cause

MASK = "[masked]"

Span: TypeAlias = tuple[int, int]

_JUDGED = 120  # characters of a value: reading all of each that is then let be would take quadratic time
# A quote that ends the string around the key opens no value.
_QUOTED = re.compile(
    r"""(?:[\w.]{1,30}\((?:\w+=)?|\[\]\w+[{(]|\(string\)\ |string\(\d+\)\ |<<)?[bru@]?
        (?P<quote>["'`])(?![,:]\ ?["'{]|[}\]]++(?:[,\s]|$))
        (?P<text>(?:(?!(?P=quote))[^\\\n]|\\.?|(?P=quote){1,2}(?=\w)|\n(?=\S*(?P=quote)))*+)""",
    re.VERBOSE,
)
_BRACKETED = re.compile(
    r"""(?:\[[^\[\]]{0,2000}+\]|\{[^{}:"']{0,200}+\}|<[^<>]{0,400}+>|\$?\{\{[^{}]{0,200}+\}\}|"""
    r"""\(["'][^()]{0,400}+\))"""
    r"""(?=[\s,.:;&})\]"'\\<@]|$)"""
)
_UP_TO_A_SEMICOLON = re.compile(r"""[^;\n"'=]{1,100}+(?=;(?:[\w ]{1,30}=|[\s"']|$))""")

_PLACEHOLDER = re.compile(
    r"""[\[<(]?(?i:masked|redacted|filtered|hidden|protected|sensitive|secret(?=[\]>])|not\ set)[\]>)]?
      | [*xX#.•?-]* | <[A-Za-z_ -]+> | <set\ to\ .*>
      | \[\] | \{[a-z_]*\} | \$?\{\{.*\}\} | %[sv] | %[A-Z_]+% | \$\d\d?
      | \$\{[A-Za-z_][\w.]*(?::?[-?])?\}? | \$\([a-z/<][a-z/_.-]*(?:\ .*)? | \$\([A-Z_]+\)?
      | \$(?:[A-Z]{1,4}|[A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+(?:_\d)?|[a-z]+(?:_[a-z]+)+
            |(?i:[a-z]*(?:pass(?:word)?|token|key|secret)))
      | (?:os|self|settings|process|config|request)\.[A-Za-z_.]+(?:[(\[].*)?
      | /(?:etc|run|var|home|root|opt|mnt|srv|tmp|usr|app|vault|secrets?)(?:/[\w.@-]*)*""",
    re.VERBOSE,
)
# What is said of a secret, where its value might have stood.
_WORDS = """
    a absent accepted access after all already an and anonymous are argument as at attempt auth authentication
    authorization bad basic be bearer been before blank but by can cannot change changed chauthtok check
    closed configured connect connection context could created default denied did disabled does empty enabled
    eof err error exceeded expected expired expires expiry failed failing failure false field file flag for
    forbidden found from got has have illegal in include incorrect insufficient invalid is it login long
    malformed mandatory may mismatch missing must n/a needed never nil no none not null of off ok omitted on
    open option optional or password permission please policy present prompt provided read refreshed refused
    rejected request required reset revoked rotated secret set short should signature skipped succeeded
    success the this timed timeout to token too true unable unauthenticated unauthorized unavailable undefined
    unexpected unknown unset unsupported updated user valid value verified was weak were when will with wrong
    yes
"""
_COMMON = {*_WORDS.split(), *Cause}
_ERRNO = re.compile(r"E(?:CONN|NO|TIMED|HOST|NET|ACCES|PERM|PIPE|AI_|RR_)[A-Z_]*")
_STRUCTURED = re.compile(
    r"""[\d.:/,TZ+-]+ | (?:[\d.]{1,12}(?:[nµum]?s|[mhd%]|[kKMGT]i?B?))+ | v\d+\.\d[\w.+-]{0,12} | .*@sha256:.*
      | 0x[0-9a-f]{1,16} | \[?[0-9a-f]*::.* | [\w+:]+://.*
      | \.{0,2}(?:/[\w.@-]+){2,}/? | [\w.+-]+@[\w-]+\.[a-z.]+ | [\w.$/-]+\.[a-z]{1,5}(?::\d+)*
      | [A-Z]{2,5}-\d+ | [\w.-]+=[^=].* | \d+-[a-z]+
      | (?i:(?:sha|hmac|aes|rsa?|hs|es|ps|ed|x|md|base|utf|oauth|tls|ssl|ssh|pkcs|pbkdf|argon|ipv|http|scram
              |u?int|aws|krb|aadsts|ecdsa|ntlm)(?:[-_]?[a-z]{0,6}\d{1,7})+(?:id|with[a-z]+)?(?:[-_/.]\w{1,8})*)""",
    re.VERBOSE,
)
_RESOURCE = re.compile(r"[a-z][a-z\d]{0,14}(?:[-./:][a-z\d]{1,15})+")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{1,2}(?=[A-Z][a-z]{3})|[A-Z]{3,}(?![a-z])|[\W_]")
_RUN = re.compile(r"[A-Za-z\d]{16,}")
UUID = re.compile(r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


class Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def secret_at(
    text: str, start: int, is_secret: Callable[[Value], object] = bool, before: str = ""
) -> Span | None:
    """`before` is the character before its key, which tells whether that is one of a list of pairs."""
    value = _value_at(text, start, start + _JUDGED, before)
    if not value or is_placeholder(value.text) or not is_secret(value):
        return None
    value = _value_at(text, start, len(text), before) or value
    return value.start, value.end


def _value_at(text: str, start: int, limit: int, before: str) -> Value | None:
    if quoted := _QUOTED.match(text, start, limit):
        return Value(quoted["text"], quoted.start("text"), is_quoted=True)
    whole = _BRACKETED.match(text, start, limit) or (before == ";" and _UP_TO_A_SEMICOLON.match(text, start))
    if whole:
        return Value(whole[0], start)
    if text.startswith(('{"', "{'", "[{"), start):  # keys, which speak for themselves
        return None
    earlier = text[max(0, start - 2000) : start]
    bare = _bare(before in tuple("?&;,{(#:"), '"' in earlier or "'" in earlier).match(text, start, limit)
    return Value(bare[0].rstrip(",;.:)]}"), start) if bare else None


@cache
def _bare(in_a_list: bool, in_a_string: bool) -> re.Pattern[str]:
    """A value without quotes ends with what is around it. Elsewhere, those characters may be its own."""
    ends = [r"""\\{1,64}+["']|["'`](?:[\s,:;})\]/>]|$)|,\\{0,64}+["']|</"""]
    ends += [r"[&;,][\w.%\[\]-]{1,40}+[=:]"] * in_a_list + [r"\\{1,64}+[nr]"] * in_a_string
    return re.compile(rf"(?:(?!{'|'.join(ends)})\S)++")


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text))


def is_common(text: str) -> bool:
    """Words such as "expired", "TOKEN_EXPIRED" or "This field is required"."""
    if text.lower() in _COMMON or _ERRNO.fullmatch(text):
        return True
    if not re.fullmatch(r"""[A-Za-z_ .,'"\[\]()-]+""", text):
        return False
    words = re.findall(r"[a-z']+", text.lower())
    least = 0.75 if " " in text else 1
    return sum(word in _COMMON for word in words) >= least * len(words)


def is_resource(text: str) -> bool:
    """The name of a pod, a host or the like."""
    return bool(_RESOURCE.fullmatch(text)) and not UUID.fullmatch(text)


def looks_secret(text: str) -> bool:
    """It is no word, and has none of the shapes that logs are full of."""
    if len(text) < 6 or " " in text or _STRUCTURED.fullmatch(text):
        return False
    is_mixed = re.search(r"[^\W\d_]", text) and re.search(r"\d|\w[!#$%^&*@]", text)
    return bool(is_mixed) or is_random(text)


def is_random(text: str) -> bool:
    runs = _RUN.findall(text)
    if len(text) < 16 or not (runs or text not in (text.lower(), text.upper())):
        return False
    if _STRUCTURED.fullmatch(text) or not (runs or re.search(r"\d", text)):
        return False
    if any(re.search(r"[A-Za-z]\d{3}|\d{3}[A-Za-z]", run) for run in runs):
        return True
    wordy = (word for word in _WORD.findall(text) if len(word) <= 16 and re.search(r"(?i)[\W_aeiouy]", word))
    return sum(map(len, wordy)) < 0.7 * len(text) and text.lower() != text.upper()
