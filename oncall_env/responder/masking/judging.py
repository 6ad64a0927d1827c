"""Whether what follows a telling key is its secret, or only something said about it."""

import re

from oncall_env.responder.masking.keys import Key, KeyKind
from oncall_env.responder.masking.values import (
    UUID,
    Value,
    is_common,
    is_placeholder,
    is_random,
    is_resource,
    looks_secret,
)

_POOR_CHOICES = ("password", "secret", "default", "token", "user")  # words of prose, and passwords too
_A_STEP_FAILED = re.compile(r"(?i)(?:\b(?:to|not|cannot) [a-z]+|[a-z]ing)(?: (?!with |using )[a-z]+){0,2} $")
_WORD = re.compile(r"[^\W\d]+(?:['.-][^\W\d]+)*")
_FLAG = re.compile(r"--|-[a-zA-Z][a-z]*$")
# After "auth", a word says how it is done, unless it is a user and a password or a list of them.
_UNLIKE_A_MECHANISM = re.compile(
    r"[\w.-]+:[^\W\d]\S{3,}|\[.*[A-Za-z]\d.*|(?!KERBEROS|GSSAPI|DIGEST)[A-Z]{6,}"
)
_KUBERNETES_SECRET = re.compile(r"[a-z][a-z\d.-]*(?:/[a-z\d.-]+|-(?:tls|certs?|creds|credentials|secrets))")


def is_assigned(kind: KeyKind, value: Value) -> bool:
    return (kind >= KeyKind.TOKEN and value.text in _POOR_CHOICES) or _may_be_one(kind, value)


def follows_a_flag(kind: KeyKind, value: Value) -> bool:
    return not _FLAG.match(value.text) and is_assigned(kind, value)


def is_unlike_a_name(text: str, shortest: int = 6) -> bool:
    return len(text) >= shortest and looks_secret(text) and not is_resource(text)


def _may_be_one(kind: KeyKind, value: Value) -> bool:
    text = value.text
    if is_common(text) or is_placeholder(text):
        return False
    if kind is KeyKind.PASSWORD:
        return not (text.isdigit() and len(text) < 3)
    if kind is KeyKind.TOKEN:
        is_small = len(text) < 3 or (text.isdigit() and len(text) < 6)
        return not (is_small or _KUBERNETES_SECRET.fullmatch(text))
    if kind is KeyKind.WEAK:
        return is_unlike_a_name(text) or bool(_UNLIKE_A_MECHANISM.fullmatch(text))
    is_odd = is_random(text) or (len(text) >= 10 and text.isalnum() and not text.islower())
    return is_odd and is_unlike_a_name(text) and not re.search(r"[/:].*\.|:|^[A-Z]{1,4}\d+$", text)


def follows_a_colon(key: Key, text: str, value: Value) -> bool:
    """Errors are chained by colons, as in "cannot get token: context deadline exceeded"."""
    goes_on = re.match(r" [^\s:=]+(?: |$)", text[value.end : value.end + 40])
    if not (_may_be_one if goes_on else is_assigned)(key.kind, value):
        return False
    if value.is_quoted:
        return True
    is_tight = text[value.start - 1] == ":"
    is_a_link = text.startswith(": ", value.end) and not looks_secret(value.text)
    if is_a_link or re.fullmatch(r"\d{3}|v?\d+(?:\.\d+)+|\d{4,5}/.*", value.text):
        return False
    if not _WORD.fullmatch(value.text) or is_random(value.text):
        return key.kind is KeyKind.PASSWORD or is_tight or looks_secret(value.text)
    in_a_sentence = re.search(r"[A-Za-z] $", text[max(0, key.start - 2) : key.start])
    if key.kind is KeyKind.PASSWORD:
        return not (goes_on and _A_STEP_FAILED.search(text, max(0, key.start - 60), key.start))
    is_shouted = value.text.isupper() and len(value.text) > 5  # and no acronym
    return is_tight or is_shouted or not (in_a_sentence or goes_on)


def follows_in_prose(key: Key, text: str, value: Value) -> bool:
    if key.kind is KeyKind.PASSWORD:
        is_offered = re.search(r"(?:with|using|login \S+) $", text[max(0, key.start - 50) : key.start])
        is_word = (is_offered and value.text.isalnum()) or value.text.isdigit()
        if value.is_quoted:
            return is_assigned(key.kind, value)
        if is_word and len(value.text) > 3 and _may_be_one(key.kind, value):
            return True
        return looks_secret(value.text) and not _FLAG.match(value.text)
    if key.kind < KeyKind.WEAK or _FLAG.match(value.text):
        return False
    if key.name.lower() == "secret":  # which is followed by its name more often than by its value
        return is_unlike_a_name(value.text, 8) and not UUID.fullmatch(value.text)
    if value.is_quoted and key.kind is KeyKind.TOKEN:
        return looks_secret(value.text)
    return is_unlike_a_name(value.text, 6 if key.name.lower() == "bearer" else 8)
