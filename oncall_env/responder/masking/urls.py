"""Credentials in addresses. A query's are pairs like any other."""

import re
from collections.abc import Iterator

from oncall_env.responder.masking.values import Span, is_placeholder, is_random, is_resource, looks_secret

# A password is often pasted in unescaped, so it runs to the last "@" before a query or another address.
_USER_AND_PASSWORD = re.compile(
    r"""://([^\s:/"\[]{0,200}+):(?!\d{1,5}[\s,])"""
    r"""((?:(?!://|\?\w+=|"[,:}\]]|',)\S){1,500}|[^\s/@"']{1,40}+(?: [^\s/@"']{1,40}+){1,2})@(?!sha256:)"""
)
_CUT_SHORT = re.compile(r"""://[\w.-]{0,64}+:([^\s@/"'\\:,;)]++)(?![@/:])""")
_USER_ALONE = re.compile(r"""://([^\s:/@"']{8,}+)@""")
_WITHOUT_A_SCHEME = re.compile(
    r""":(?<=\w:)(?!//)([^\s:"']{3,100})@(?!sha256:)(tcp\(|unix\(|[a-z][\w.-]*+|\d+\.\d)"""
)
_ADDRESSEES = ("mailto", "sip", "user", "email", "from", "to", "owner", "sub")
_OBJECT = re.compile(r"[0-9a-f]{6,8}")  # as Java prints one
_ORACLE = re.compile(r"(?:jdbc:oracle:\w+:|sqlplus (?:-\w+ )?|expdp |impdp )\w+/(\S{1,300})@")
_WEBHOOK = re.compile(
    r"""(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|office\.com/webhook\w*|
         hooks\.zapier\.com/hooks|pagerduty\.com/integration|hc-ping\.com)/([\w/@.%-]++)""",
    re.VERBOSE,
)


def secrets(text: str) -> Iterator[Span]:
    if "://" in text:
        yield from _in_authorities(text)
    if "@" in text:
        yield from (found.span(1) for found in _ORACLE.finditer(text) if not is_placeholder(found[1]))
        yield from (found.span(1) for found in _WITHOUT_A_SCHEME.finditer(text) if _is_a_login(found))
    if ".com/" in text:
        yield from (found.span(1) for found in _WEBHOOK.finditer(text))


def _in_authorities(text: str) -> Iterator[Span]:
    for found in _USER_AND_PASSWORD.finditer(text):
        if not is_placeholder(found[2]) and not _is_a_port_and_path(found):
            yield found.span(2)
        if is_random(found[1]):
            yield found.span(1)
    yield from (found.span(1) for found in _CUT_SHORT.finditer(text) if _is_odd(found[1]))
    for found in _USER_ALONE.finditer(text):
        if _is_odd(found[1]) and not re.fullmatch(r"[a-z_]{1,12}\d{1,4}", found[1]):  # as a user's name is
            yield found.span(1)


def _is_odd(text: str) -> bool:
    return looks_secret(text) and not is_resource(text) and not is_placeholder(text)


def _is_a_port_and_path(found: re.Match[str]) -> bool:
    """As in http://web:3000/users/ann@example.org. Other schemes have no such paths."""
    path = re.fullmatch(r"\d{2,5}/(.*)", found[2])
    is_web = found.string.endswith(("http", "https", "ws", "wss"), 0, found.start())
    return bool(path and is_web and ("/" in path[1] or path[1].islower() or not looks_secret(path[1])))


def _is_a_login(found: re.Match[str]) -> bool:
    if found[2].endswith("("):  # Go's driver for MySQL
        return not is_placeholder(found[1])
    is_a_name = found.string.endswith(_ADDRESSEES, 0, found.start()) and found[1].islower()
    return _is_odd(found[1]) and not (
        is_a_name or re.search(r"/|^\d+,", found[1]) or _OBJECT.fullmatch(found[2])
    )
