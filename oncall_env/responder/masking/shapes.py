"""Secrets that their own look gives away."""

import re
from collections.abc import Iterator

from oncall_env.responder.masking.keys import Key, KeyKind
from oncall_env.responder.masking.values import UUID, Span, is_random

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----"
    r"""(?:(?!-----END)[^"'])*+(?:-----END[A-Z ]{0,50}-----)?"""
)
_PREFIXES = (
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt|oas)-|xox[a-z][-.]|xapp-|[sr]k[-_]|whsec_|gsk_|xai-|pplx-|"
    r"hf_|r8_|npm_|pypi-|dckr_pat_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|gl(?:sa|c)_|hv[sbr]\.|"
    r"SG\.|ya29\.|GOCSPX-|NR(?:AK|II)-|PMAK-|ATATT|dapi|dp\.(?:pt|st)\.|lin_api_|ntn_|sbp_|sntry[su]_|tskey-|"
    r"pul-|nvapi-|lsv2_|pscale_|figd_|xkeysib-|key-|AGE-SECRET-KEY-|AKIA|ASIA|AIza|1//0"
)
_TOKEN = re.compile(rf"(?:{_PREFIXES})[\w-]{{10,}}+(?:\.[\w-]{{10,}}+)*+")
_HASH = re.compile(r"\$(?:2[abxy]|argon2\w{1,2}|[156y]|apr1|scrypt|pbkdf2[\w-]{0,9})\$[\w$./+=,-]{16,}+")
_UNLIKE_A_NAME = re.compile(r"[A-Z].*\d|\d.*[A-Z]|[A-Za-z\d]{20}")
_JWT = re.compile(r"eyJ(?<![A-Za-z\d]eyJ)[\w-]{8,2000}+\.\.?[\w-]{8,}+(?:\.[\w-]++)*+")
_BOT = re.compile(r":(?<=\d{6}:)([A-Za-z][\w-]{29,}+)")  # Telegram's
_BASIC = re.compile(r"Basic ((?=[a-z]*[A-Z\d])(?![A-Z][a-z]+\b)[A-Za-z\d+/]{12,}+=*)")
_LONG = re.compile(r"[A-Za-z0-9_+/-](?<![A-Za-z0-9_+/-].)[A-Za-z0-9_+/-]{39,}+={0,2}")
_NEAR = re.compile(r"(?<![\w+/~-])[\w+/~-]{16,}+={0,2}")
_REST = re.compile(r"[\w+~=-]*+(?:[/.][\w+~=-]{8,}+)*+")
_PATH = re.compile(r"(?:^|/)[a-z_-]{3,}/")
_SEGMENT = re.compile(r"[^/]+")
# What makes a random string the name of something.
_LABEL = re.compile(
    r"""(?i:(?:id(?:-2)?|trace\w*|span|request|correlation|sha\d*|md5|h1|digest|checksum|hash|etag|commit|
            fingerprint|revision|version|cursor|pod|container|user|tenant|order|nonce|thumbprint|integrity|
            (?:page|next|continuation)_?token|ssh-\w+|name|file|object)
        ["'\]]?[ :=/]{1,3}["'\[]?)$""",
    re.VERBOSE,
)
_ONLY_WORDS = re.compile(
    r"""(?:[ :=/'"(]{1,3}(?!(?:for|in|on|by|from|at)\W{1,3}$)[a-z]{1,12}){0,3}[ :=/'"(]{1,3}"""
)
_REACH = 60  # characters, between a telling word and a random string


def secrets(text: str) -> Iterator[Span]:
    for pattern in (_PRIVATE_KEY, _HASH, _JWT, _BOT, _BASIC):
        yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
    for token in _TOKEN.finditer(text):
        starts_a_word = not re.match(r"[\w.-]", text[token.start() - 1 : token.start()])
        if starts_a_word and _UNLIKE_A_NAME.search(token[0], 0, 100):
            yield token.span()
    for start, end in _random_strings(_LONG, text, 0, len(text)):
        if end - start >= 40 and _is_mixed(text[start:end]):
            yield start, end


def random_near(key: Key, text: str) -> Iterator[Span]:
    """Ids are hexadecimal too, so such a string must be what the sentence is about."""
    if key.name.lower() in ("code", "session", "keys"):
        return
    limit = key.end + _REACH
    for start, end in _random_strings(_NEAR, text, max(0, key.start - 2 * _REACH), limit + 40):
        is_after = key.end <= start <= limit
        if not (is_after or end <= key.start):
            continue
        is_meant = _ONLY_WORDS.fullmatch(text, key.end, start) if is_after else text.startswith(" is ", end)
        is_id = UUID.fullmatch(text, start, end) and key.kind < KeyKind.TOKEN
        if (is_meant and not is_id) or (end - start >= 20 and _is_mixed(text[start:end])):
            rest = _REST.match(text, end)
            yield start, rest.end() if rest else end


def _random_strings(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[Span]:
    for run in pattern.finditer(text, start, end):
        for piece in _SEGMENT.finditer(text, *run.span()) if _PATH.search(run[0]) else [run]:
            is_odd = is_random(piece[0][:200]) or UUID.fullmatch(piece[0])
            is_named = piece[0].startswith(("sha256-", "sha384-", "sha512-", "req_"))
            if is_odd and not is_named and not _LABEL.search(text, max(0, piece.start() - 24), piece.start()):
                yield piece.span()


def _is_mixed(text: str) -> bool:
    return bool(re.search(r"[a-z]", text) and re.search(r"[A-Z].*?[A-Z].*?[A-Z]", text[:200]))
