"""nslookup and host."""

from oncall_env.commands.dns import query
from oncall_env.commands.network import network_of
from oncall_env.commands.network.messages import Question
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command


def _question(words: list[str], usage: str) -> Question:
    if len(words) not in (1, 2):
        raise UsageError(f"usage: {usage}")
    name, server = [*words, ""][:2]
    reverse = query.reverse_name(name)
    kind = "PTR" if reverse else "A"
    return Question(reverse or name.removesuffix("."), kind, server, is_absolute=name.endswith("."))


@command("nslookup", None)
def nslookup(run: Invocation) -> None:
    argv = run.call.argv
    question = _question([word for word in argv if word[:1] != "-"], "nslookup [-type=TYPE] NAME [SERVER]")
    for option, _, value in (word.partition("=") for word in argv if word.startswith("-")):
        if option in ("-type", "-query", "-q", "-querytype"):
            question = question._replace(kind=query.kind_named(value))
        elif option == "-timeout":
            question = question._replace(timeout=query.whole_number(value, "timeout", 60))
        else:
            raise UsageError(f"unsupported option '{option}'")
    reply = query.ask(run, question)
    run.exit_code = int(not (reply and reply.exists))
    if reply is None:
        run.print(f"{query.NO_SERVERS}\n")
        return
    if question.kind != "PTR":
        run.print(f"Server:\t\t{question.server or reply.server}\nAddress:\t{reply.server}#{question.port}\n")
    if reply.address:
        if not reply.is_authoritative:
            run.print("Non-authoritative answer:")
        run.print(f"Name:\t{network_of(run.host).full_name(question.name)}\nAddress: {reply.address}\n")
        run.reports = True
    elif reply.exists:
        run.print(f"Non-authoritative answer:\n*** Can't find {question.name}: No answer\n")
        run.print("Authoritative answers can be found from:\n")
    else:
        run.print(denial := f"** server can't find {question.name}: {reply.status}\n")
        run.sources += [denial] * reply.denies_a_service


@command("host", "t= W= T 4 V")
def host(run: Invocation) -> None:
    options = run.options
    if "V" in options:
        run.warn(f"host {query.VERSION}")
        return
    question = _question(run.operands, "host [-T] [-t type] [-W time] hostname [server]")
    question = question._replace(
        kind=query.kind_named(options.value("t", question.kind)),
        protocol="tcp" if "T" in options else "udp",
        tries=2,
        timeout=query.whole_number(options.value("W", "5"), "timeout", 60),
    )
    reply = query.ask(run, question)
    run.exit_code = int(not (reply and reply.exists))
    if reply is None:
        run.print(query.NO_SERVERS)
        return
    if question.server:
        run.print(f"Using domain server:\nName: {question.server}\nAddress: {reply.server}#{question.port}")
        run.print("Aliases: \n")
    if reply.address:
        run.print(f"{question.name} has address {reply.address}")
        run.reports = True
    elif reply.exists:
        run.print(f"{question.name} has no {question.kind} record")
    else:
        run.print(f"Host {question.name}{'.' * (question.kind == 'PTR')} not found: 3(NXDOMAIN)")
