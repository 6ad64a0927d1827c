"""dig."""

from oncall_env.commands.dns import query
from oncall_env.commands.dns.query import TYPES, VERSION
from oncall_env.commands.network.messages import DnsReply, Question
from oncall_env.commands.options import Options, UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.rng import stream
from oncall_env.common.times import format_time

_SECTIONS = frozenset({"cmd", "comments", "question", "answer", "authority", "additional", "stats"})
# As it does anyway, or for records that do not exist here.
_WITHOUT_EFFECT = ("recurse", "nosearch", "nodnssec", "multiline", "nocookie", "ttlid", "fail")
_TTL = 60
_NO_REPLY = 9


@command("dig", None)
def dig(run: Invocation) -> None:
    options = run.options = parse("x= t= p= q= 4 v", run.call.argv)
    if "v" in options:
        run.warn(f"DiG {VERSION}")
        return
    shown, settings = _switches([word for word in run.operands if word.startswith("+")])
    for index, question in enumerate(_questions(options, settings)):
        reply = query.ask(run, question)
        if "cmd" in shown and not index:
            found = "; (1 server found)\n" * bool(question.server)
            run.print(
                f"\n; <<>> DiG {VERSION} <<>> {' '.join(run.call.argv)}\n{found};; global options: +cmd"
            )
        if reply is None:
            run.print(query.NO_SERVERS)
            run.exit_code = _NO_REPLY
        elif "short" in shown:
            run.write(f"{reply.address}\n" if reply.address else "")
        else:
            _print_reply(run, shown, question, reply)


def _switches(words: list[str]) -> tuple[set[str], Question]:
    """What to print, and how to ask."""
    shown, settings = set(_SECTIONS), Question("")
    for word in words:
        name, _, value = word[1:].partition("=")
        if name in ("all", "noall", "short"):
            shown = set(_SECTIONS) if name == "all" else {name} - {"noall"}
        elif name in _SECTIONS:
            shown.add(name)
        elif name.removeprefix("no") in _SECTIONS:
            shown.discard(name.removeprefix("no"))
        elif name in ("tcp", "vc", "notcp"):
            settings = settings._replace(protocol="udp" if name == "notcp" else "tcp")
        elif name in ("time", "timeout"):
            settings = settings._replace(timeout=max(1, query.whole_number(value, "timeout", 60)))
        elif name in ("tries", "retry"):
            settings = settings._replace(
                tries=max(1, query.whole_number(value, name, 10) + (name == "retry"))
            )
        elif name not in _WITHOUT_EFFECT:
            raise UsageError(f"unsupported option '+{name}'")
    return shown, settings


def _questions(options: Options, settings: Question) -> list[Question]:
    """A type goes with the name before it, or with all names if it comes first."""
    servers = [word[1:] for word in options.operands if word.startswith("@")]
    settings = settings._replace(
        kind=query.kind_named(options.value("t", "A")),
        server=servers[-1] if servers else "",
        port=query.whole_number(options.value("p", str(settings.port)), "port number", 65_535),
    )
    questions = [settings._replace(name=name) for name in options.values("q")]
    for word in options.operands:
        if word.upper() in TYPES and questions:
            questions[-1] = questions[-1]._replace(kind=word.upper())
        elif word.upper() in TYPES:
            settings = settings._replace(kind=word.upper())
        elif not word.startswith(("+", "@")) and word.upper() != "IN":
            questions.append(settings._replace(name=word.removesuffix(".")))
    for address in options.values("x"):
        if not (name := query.reverse_name(address)):
            raise UsageError(f"unsupported address '{address}'")
        questions.append(settings._replace(name=name, kind="PTR"))
    if not questions or not all(question.name for question in questions):
        raise UsageError("unsupported: a query about the root zone; give a name")
    return questions


def _tabbed(text: str, column: int) -> str:
    return text + ("\t" * (column // 8 - len(text) // 8) or " ")


def _print_reply(run: Invocation, shown: set[str], question: Question, reply: DnsReply) -> None:
    now, name, comments = run.host.clock.now, f"{question.name}.", "comments" in shown
    draw = stream(run.host.seed, now, name)
    if comments:
        run.print(
            ";; Got answer:\n;; ->>HEADER<<- opcode: QUERY, "
            f"status: {reply.status}, id: {draw.randrange(65_536)}\n"
            f";; flags: qr rd ra; QUERY: 1, ANSWER: {int(bool(reply.address))}, AUTHORITY: 0, "
            "ADDITIONAL: 1\n\n;; OPT PSEUDOSECTION:\n; EDNS: version: 0, flags:; udp: 1232"
        )
    sections = {"question": f";{_tabbed(name, 32)}IN\t{question.kind}"}
    if reply.address:
        sections["answer"] = f"{_tabbed(name, 24)}{_TTL}\tIN\tA\t{reply.address}"
        run.sources.append(sections["answer"])  # the rest repeats whatever was typed
    for section, record in sections.items():
        if section in shown:
            run.print(f";; {section.upper()} SECTION:\n{record}\n" if comments else record)
    if "stats" in shown:
        run.print(
            f";; Query time: {draw.choice((0, 0, 4))} msec\n"
            f";; SERVER: {reply.server}#{question.port}({question.server or reply.server}) "
            f"({question.protocol.upper()})\n"
            f";; WHEN: {format_time(now, '%a %b %d %H:%M:%S UTC %Y')}\n"
            f";; MSG SIZE  rcvd: {28 + len(name) + 16 * bool(reply.address)}\n"
        )
