"""Secrets that only a tool or a language gives away: `-p` is a password to one, and a port to another."""

import re
from collections.abc import Iterator

from oncall_env.responder.masking.values import Span, Value, is_common, looks_secret, secret_at

_GAP = r"""(?:["']?,\ ?|["']?\ {1,9}+)"""  # between arguments, which may be a list of strings
_LATER = r"""(?![\w-])[^\n|;]{0,300}?[\s"',]"""
_USER = r"""["']?[^\s:%"']{0,100}+"""

# By the tools that they follow: what comes just before a secret.
_LEADS = {
    "redis-cli valkey-cli keydb-cli redis-benchmark": rf"{_LATER}-a{_GAP}",
    "login": rf"{_LATER}-p(?:{_GAP}|=|(?=[A-Z\d]))",
    "sshpass": rf"{_GAP}-p{_GAP}?",
    "mysql mysqldump mysqladmin mysqlsh mariadb mariadb-dump 7z 7za rar unrar": rf"{_LATER}-p(?![\s,]|ort)",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell rabbitmqadmin "
    "couchbase-cli twine": rf"{_LATER}-p{_GAP}",
    "sqlcmd bcp osql isql mosquitto_pub mosquitto_sub ipmitool zip unzip": rf"{_LATER}-P{_GAP}?",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": rf"{_LATER}-w{_GAP}",
    "snmpwalk snmpget snmpset": rf"{_LATER}-[cAX]{_GAP}",
    "curl etcdctl http": rf"{_LATER}(?:-[a-zA-Z]{{0,4}}[uU]|-a|--(?:proxy-)?user)(?:{_GAP}|=)?{_USER}:",
    "smbclient rpcclient": rf"{_LATER}(?:-U|--user)(?:{_GAP}|=)?{_USER}%",
    "ssh-keygen": rf"{_LATER}-[NP]{_GAP}",
    "lftp": rf"{_LATER}-u\ [\w.@-]{{1,100}}+,",
    "openssl": rf"{_LATER}(?:-[kK]{_GAP}|pass:)",
    "vault": rf"{_GAP}(?:login|operator{_GAP}unseal){_GAP}(?!\w+=)",
    "rabbitmqctl": rf"{_LATER}(?:add_user|change_password|authenticate_user){_GAP}\S{{1,100}}\ ",
    "htpasswd": r"\ -(?=\w*b)(?:\w*n\w*|\w+\ \S{1,200})\ [\w.@-]{1,100}\ ",
    "mc": r"\ alias\ set\ (?:\S{1,200}\ ){3}",
    "ConvertTo-SecureString": r"\ (?:-String\ )?",
    "secret": rf"{_LATER}--(?:from-literal[=\ ][\w.-]{{1,100}}=|body\ )",
}
_BY_TOOL = {tool: re.compile(lead) for tools, lead in _LEADS.items() for tool in tools.split()}
_TOOL = re.compile(rf"(?:{'|'.join(sorted(_BY_TOOL, key=len, reverse=True))})(?![\w:/-])")
_IN_QUOTES = re.compile(r"""[ =](["'])[\w.@-]*+[:%]$""")
_PIPED = re.compile(
    r"""(?:echo|printf)\ (?:-n\ )?(?:\w+:)?"""
    r"""(?=[^|\n]{1,200}+\|\ ?[^|\n]{0,200}?(?:-stdin|passwd|sudo\ -S|with-token))"""
)
_SQL = re.compile(r"(?i:identified (?:with \w+ )?(?:by|as) (?:password )?)")
# Redis's AUTH, as clients print it, and SMTP's. A user's name may come first.
_AUTH = re.compile(
    r"""(?:["'](?i:auth)["'],\ ?["']?args["']?:\ ?(?=\[)|command:\ ?'AUTH',\ ?args:\ ?(?=\[)
         |(?P<bare>AUTH["']?,?\ (?:PLAIN\ |LOGIN\ |["']?[a-z]{1,20}["']?,?\ )?
                  |[`']auth[`'],\ with\ args\ beginning\ with:\ |\$4\nAUTH\n\$\d+\n))""",
    re.VERBOSE,
)
_ARGUMENT = r"""["'][^"']{0,200}+["'],\ ?"""
_CALL = re.compile(
    rf"""(?:(?:[aA]uth=?|Credentials?|login|Authentication)\(
          |(?:[cC]onnect(?:ion)?|PDO->__construct)\({_ARGUMENT}){_ARGUMENT}(?=["'])""",
    re.VERBOSE,
)
_LOGIN = re.compile(
    r"(?:login|auth[a-z]{0,10})(?: [a-z]{1,10}){0,2} (?:as|for|with) "
    r"[\w.-]{1,60}+(?P<bare>[:/])(?=[^\s/]{0,60}[A-Z])"
)
# Each is tried only where the text has one of its hints, which is faster.
_STATEMENTS = {
    ("echo ", "printf "): _PIPED,
    ("identified",): _SQL,
    ("auth",): _AUTH,
    ('("', "('"): _CALL,
    ("login", "auth"): _LOGIN,
}
_SECRET_DATA = re.compile(r"""[dD]ata["']?:\ ?(?:\{|map\[|\n)((?:[^{}\[\]\n]|\n\ )*+)""")
_ENTRY = re.compile(r"""[\w"']:\ ?["']?([^\s"',]++)""")
_IS_A_SECRET = re.compile(r"""[kK]ind["']?: ?["']?Secret\b""")


def secrets(text: str) -> Iterator[Span]:
    reached = 0
    for start, must_look_it in sorted(_starts(text)):
        if start >= reached and (span := secret_at(text, start, _is_odd if must_look_it else _is_given)):
            opened = _IN_QUOTES.search(text, max(0, start - 110), start)  # as in -u "ann:two words"
            reached = max(span[1], text.find(opened[1], start, start + 200) if opened else 0)
            yield span[0], reached
    if "Secret" in text and _IS_A_SECRET.search(text):  # of Kubernetes, whose every entry is one
        for data in _SECRET_DATA.finditer(text):
            if not text.endswith("meta", 0, data.start()):
                yield from (entry.span(1) for entry in _ENTRY.finditer(text, *data.span(1)))


def _starts(text: str) -> Iterator[tuple[int, bool]]:
    for tool in _TOOL.finditer(text):
        is_a_word = not text[tool.start() - 1 : tool.start()].isalnum()
        if is_a_word and (lead := _BY_TOOL[tool[0]].match(text, tool.end())):
            yield lead.end(), tool[0] == "vault"
    lowered = text.lower()
    for hints, pattern in _STATEMENTS.items():
        if any(hint in lowered for hint in hints):
            yield from ((lead.end(), lead.lastgroup == "bare") for lead in pattern.finditer(text))


def _is_given(value: Value) -> bool:
    return value.text[0] != "-" and not is_common(value.text)


def _is_odd(value: Value) -> bool:
    return looks_secret(value.text) and value.text[0] != "-"
