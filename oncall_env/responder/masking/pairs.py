"""Secrets that a key gives away, however the two are joined."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from oncall_env.responder.masking.judging import (
    follows_a_colon,
    follows_a_flag,
    follows_in_prose,
    is_assigned,
    is_unlike_a_name,
)
from oncall_env.responder.masking.keys import Key, KeyKind, keys_in
from oncall_env.responder.masking.shapes import random_near
from oncall_env.responder.masking.values import (
    Span,
    Value,
    is_common,
    is_placeholder,
    looks_secret,
    secret_at,
)

# What stands between a key and its value. The empty groups say which kind of joint it is.
# After a colon, the next line is the value only if it is indented and holds one word.
_JOINT = re.compile(
    r"""(?: ["']?[\s,;]{0,40}+["']?(?:Parameter)?(?i:value)["']?\ ?[:=]\ *+   # a name, and then its value
          | ["']?:\ ?\{\ ?["']?value["']?:\ *+ | ";s:\d+: | ,\ ?(?=<<") | "\n\n | \)=\(
          | </(?:name|key)>\s{0,40}+<(?:value|string)>
          | ["'\]]{0,2}[ \t]{0,40}+(?:=>|:=|->|={1,3})(?!\ [a-z_]{1,40}+=[^=\s])[ \t]{0,40}+
          | ["']\]?\ ?:\ {0,40}+(?:\n\ {1,40}+)? | \((?=[bu]?["'])
        )(?P<assigned>)
      | (?:\ [^<>\n]{1,100}+)?>(?:<!\[CDATA\[)?(?=[^<\n]{1,2000}+</)(?P<element>)
      | \ {1,40}+\|\ (?=\S{1,100}+\ {1,100}+\|)(?P<in_a_table>)
      | \]?\*{0,2}(?:\.{2,40}+|\ \#\d)?\ ?[:\uff1a](?!:|//)\*{0,2}[ \t]{0,40}+
        (?:(?:[|>]-?)?\n\ {1,40}+(?=\S++(?<!:)(?:\n|$)))?(?P<colon>)
      | ["'],\ ?(?=[bu]?["'][^"']{1,200}+["'](?!\ ?:))(?P<listed>)
      | ["']?(?:[ \t]{1,40}+(?:for\ (?:\S{1,40}+\ ){1,4}?(?=(?:is|was|to)\ )|(?:set|changed|reset)\ (?=to))?
              (?:(?:is|was|to|of|now|provided|used|given|supplied|received|value):?\ ){0,2}
              (?:[(\[](?=[^\s)\]]{1,100}+[)\]]))?)(?P<spaced>)""",
    re.VERBOSE,
)
_VALUE_FIRST = re.compile(
    r"""\bvalue["']?\ ?[:=]\ ?["']([^"']+)["'],?\ ?["']?(?:name|key)["']?\ ?[:=]\ ?["']$"""
)
_SCHEME = re.compile(r"""(?i:\[?b?["']?(?:bearer|basic|token|bot|apikey|negotiate|ntlm|ssws|splunk)\ +)""")
_OTHER_SCHEME = re.compile(r"""["']?[A-Z][\w-]{2,20} """)
_WHOLE_HEADER = re.compile(
    r"""\[?["']?((?:[\w-]{3,20}\ )?[\w.-]++=[^\s"'\\;,]*+(?:[;,]\ ?[^\s"'\\;,]++)*+)"""
)
_FLAT_OBJECT = re.compile(r"""\{(?=\s{0,40}+(?:["']|\w{1,40}+:))[^{}]{1,2000}+""")
_MEMBER = re.compile(r"""["'](\w[\w.-]*+)["']\ ?:\ ?["']([^"']++)""")
_NAMING = re.compile(r"(?i)(?:name|id|user|type|key|namespace|version|path)$")
_MORE_WORDS = re.compile(r" ([a-z]++)(?![\w:=-])")
_ROW = re.compile(r"""[\w"`, ]{0,200}+\) ?(?i:values) ?\(([^$?%:][^\n]{0,2000}?)\)(?=[\s;,"]|$)""")
_SENTENCE = re.compile(r"[^\n{}]{1,100}+")
_VALUE_WORD = re.compile(
    r"""(?:(?<![a-z])(?:got|want|expected|received|actual|value)["']?[:= ] ?|\] - )\[?"""
)


def secrets(text: str) -> Iterator[Span]:
    reached = 0
    for key in keys_in(text):
        if key.start >= reached:
            spans = [*_values_of(key, text)] or [*_named_later(key, text)]
            reached = max((end for _, end in spans), default=0)
            yield from spans or random_near(key, text)


def _named_later(key: Key, text: str) -> Iterator[Span]:
    """As in "the secret does not match: got X, want Y", or in the row of an INSERT."""
    if key.kind < KeyKind.TOKEN:
        return
    if row := _ROW.match(text, key.end):
        yield row.span(1)
    elif sentence := _SENTENCE.match(text, key.end):
        for lead in _VALUE_WORD.finditer(text, *sentence.span()):
            if span := secret_at(text, lead.end(), lambda value: is_unlike_a_name(value.text, 8), "("):
                yield span


def _values_of(key: Key, text: str) -> Iterator[Span]:
    earliest = max(0, key.start - 200)
    if key.kind >= KeyKind.TOKEN and (first := _VALUE_FIRST.search(text, earliest, key.start)):
        yield first.span(1)
        return
    joint, before = _JOINT.match(text, key.end), text[key.start - 1 : key.start]
    if not joint or text.endswith("//", 0, key.start):  # the user of a URL
        return
    start, how = joint.end(), joint.lastgroup or ""
    if how == "element":
        end = text.index("</", start)
        content = text[start:end].removesuffix("]]>")
        if before in ("<", ":", '"') and is_assigned(key.kind, Value(content, start)):
            yield start, start + len(content)
    elif (members := _FLAT_OBJECT.match(text, start)) and re.search("[\"']", members[0]):
        for member in _MEMBER.finditer(text, start, members.end()):
            if key.kind >= KeyKind.WEAK and is_unlike_a_name(member[2]) and not _NAMING.search(member[1]):
                yield member.span(2)
    elif span := _header(key, text, start, how) or _plain_value(key, text, start, how, before):
        yield span


def _header(key: Key, text: str, start: int, how: str) -> Span | None:
    """A scheme comes before the secret, and cookies or a digest have several parts."""
    if key.kind < KeyKind.WEAK or how == "spaced":
        return None
    if scheme := _SCHEME.match(text, start):
        return secret_at(text, scheme.end(), lambda value: not is_common(value.text))
    if key.name.lower().endswith(("cookie", "cookies", "authorization", "signature", "signature-256")):
        if (whole := _WHOLE_HEADER.match(text, start)) and not is_placeholder(whole[1].partition("=")[2]):
            return whole.span(1)
        if other := _OTHER_SCHEME.match(text, start):
            return secret_at(text, other.end(), lambda value: looks_secret(value.text))
    return None


def _plain_value(key: Key, text: str, start: int, how: str, before: str) -> Span | None:
    kind = key.kind
    if key.name.lower() == "code" and kind is KeyKind.FAINT:  # OAuth's, and elsewhere an error's
        kind = KeyKind.WEAK if before in ("?", "&") else KeyKind.NONE
    elif before in ("?", "&") and key.name.lower() in ("key", "sig", "signature", "auth"):
        kind = KeyKind.TOKEN
    if not kind:
        return None
    how = _in_context(key, text, start, how)
    judges: dict[str, Callable[[Value], bool]] = {
        "assigned": partial(is_assigned, kind),
        "flag": partial(follows_a_flag, kind),
        "colon": partial(follows_a_colon, key, text),
        "listed": lambda value: kind >= KeyKind.WEAK and is_unlike_a_name(value.text, 8),
        "spaced": partial(follows_in_prose, key, text),
    }
    span = secret_at(text, start, judges[how], before)
    if span and how == "colon" and kind is KeyKind.PASSWORD and text[slice(*span)].isalpha():
        while (more := _MORE_WORDS.match(text, span[1])) and not is_common(more[1]):  # a phrase
            span = span[0], more.end()
    return span


def _in_context(key: Key, text: str, start: int, how: str) -> str:
    """What stands before a key may make its joint mean more, or less."""
    before, joint = text[max(0, key.start - 3) : key.start], text[key.end : start]
    if ":" in joint and (re.search(r"\S[/:]$", before) or key.name == "PASS"):  # a path, an ARN or a test
        return "listed"
    if how == "in_a_table":
        return "listed"
    if how == "listed" and re.search(r"""\(b?["']$""", before):  # a pair, and no list of names
        return "assigned"
    is_an_option = key.name[0] == "-" or key.name in ("requirepass", "masterauth")
    return "flag" if is_an_option and how in ("spaced", "listed") else how
