"""The names that tell of a secret."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


class KeyKind(IntEnum):
    """How readily the value is taken for a secret."""

    NONE = 0
    FAINT = 1  # if it is random, as after "key"
    WEAK = 2  # if it looks like one, as after "auth"
    TOKEN = 3  # unless it is prose
    PASSWORD = 4  # even if it is a word


class Key(NamedTuple):
    name: str
    start: int
    end: int
    kind: KeyKind


_ABROAD = "kennwort|wachtwoord|contrase[nñ]a|senha|hasło|пароль|密码|密碼|密钥|パスワード|비밀번호"
_TELLING = re.compile(
    "(?:pass|pw|psw|psk|secret|token|key|auth|cred|jwt|sig|sess|sid|cookie|bearer|hmac|salt|pepper|otp|cvv|pin|"
    rf"pat|code|licen|mnemonic|community|{_ABROAD})[a-z\d_.-]{{0,60}}+"
)
_BACKWARDS = re.compile(r"[a-z\d_.-]{0,60}")
_WORD_BEFORE = re.compile(r"[a-z]{2,15}(?= $)")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")

_PASSWORD = f"pass_?(?:word|wd|wort|phrase|code)|pwd|pswd|{_ABROAD}"
_OF_A_KEY = (
    "api|access|secret|private|priv|account|signing|encryption|master|license|licence|auth|app|application|"
    "client|client_key|shared|session|subscription|hmac|jwt|admin|service|functions|consumer|aes|unseal|"
    "integration|write|deploy|storage|stripe|ssh"
)
_OF_NO_KEY = (
    "cache|sort|partition|routing|idempotency|primary|foreign|public|pub|host|object|row|shard|dedup|lock|"
    "group|message|record|duplicate|unique|hash|range|topology|redis|label|project|issue|s|kms|metric"
)
_OF_NO_TOKEN = "page|continuation|next|cancellation|unexpected|unrecognized"
_OF_NO_PASS = "first|second|third|final|last|next|each"
_QUALIFIERS = {
    "key": f"{_OF_A_KEY}|{_OF_NO_KEY}",
    "token": _OF_NO_TOKEN,
    "pass": _OF_NO_PASS,
    "passe": "de",
    "code": "otp|pin|recovery",
}
# The first that fits a name, whose words are joined by "_".
_KINDS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        (KeyKind.NONE, r"^(?:no|ask|has|is|skip|use|max|num)_|^nopasswd$|(?:proxy|cgi|wsgi|grpc)_pass$"),
        (KeyKind.NONE, rf"(?:^|_)(?:{_OF_NO_KEY})_?key$|(?:{_OF_NO_TOKEN})_?token$|^(?:{_OF_NO_PASS})_pass$"),
        (KeyKind.PASSWORD, rf"(?:{_PASSWORD})s?$|de_passe$|mnemonic$|masterauth$"),
        (KeyKind.PASSWORD, r"(?:^|_)(?:store|key|require|db|smtp|user|admin|root|ssh|bind)?(?:pass|pw)$"),
        (KeyKind.PASSWORD, r"(?:^|_)(?:pin|pin_code|t?otp|otp_code|cvv|psk)$"),
        (
            KeyKind.TOKEN,
            rf"(?:secret|token|secret_id|authorization|jwt|credentials?)$|(?:^|_)(?:{_OF_A_KEY})_?keys?$|apikey$",
        ),
        (KeyKind.WEAK, r"(?:secrets|tokens|signature|sess(?:ion)?_?id|(?:auth|recovery)\w*_code)$"),
        (KeyKind.WEAK, r"(?:^|_)(?:auth|creds?|sig|sid|cookies?|bearer|hmac|salt|pepper|pat|community)$"),
        (
            KeyKind.NONE,
            r"_(?:id|uid|name|file|path|dir|ref|url|uri|type|version|arn|service|host|user|error|exception|"
            r"alg|algorithm|method|provider|endpoint|fingerprint|policy|prefix|mode|source|pod|image|"
            r"ttl|lifetime|timeout|expiry|issuer|audience|length|scope|store|backend|encryption|manager)s?$",
        ),
        (KeyKind.WEAK, rf"(?:{_PASSWORD}|secret|token|api_?key)_|_key$"),
        (KeyKind.FAINT, r"(?:^|_)(?:keys?|session|licen[cs]e|^code|authenticat[a-z]+)$"),
    )
]
_SAME_THING = re.compile(
    r"(?:_(?:base|value|val|hash|digest|b|hex|pem|string|str|data|plain|text|raw|bytes|header|enc|encoded|"
    r"confirm|confirmation|again|old|new|prod|production|staging|dev|test|live))+$"
)


def keys_in(text: str) -> Iterator[Key]:
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for found in _TELLING.finditer(lowered):
        earlier = _BACKWARDS.match(lowered[max(0, found.start() - 60) : found.start()][::-1])
        start = found.start() - (earlier.end() if earlier else 0)
        name = text[start : found.end()].rstrip(".")
        phrase = name
        if qualifiers := _QUALIFIERS.get(name.lower()):  # as in "API key"
            before = _WORD_BEFORE.search(lowered, max(0, start - 16), start)
            phrase = f"{before[0]} {name}" if before and re.fullmatch(qualifiers, before[0]) else name
        if kind := kind_of(phrase):
            yield Key(name, start, start + len(name), kind)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> KeyKind:
    words = _SAME_THING.sub("", "_".join(_PARTS.findall(name)).lower())
    kind = next((kind for kind, pattern in _KINDS if pattern.search(words)), KeyKind.NONE)
    is_a_variable = name.isupper() and "_" in name
    return KeyKind.TOKEN if kind is KeyKind.WEAK and is_a_variable else kind
