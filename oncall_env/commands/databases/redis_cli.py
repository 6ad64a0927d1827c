"""redis-cli."""

from oncall_env.commands.databases import redis_info
from oncall_env.commands.databases.login import DatabaseLogin, NoConnection, connect, with_uri
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host import network
from oncall_env.host.processes import Process
from oncall_env.host.programs import redis


@command("redis-cli", "h= p= a|pass= u= n= no-auth-warning raw v|version")
def redis_cli(run: Invocation) -> None:
    options = run.options
    if "v" in options:
        run.print("redis-cli 7.0.15")
        return
    secret = options.value("a", run.call.env.get("REDISCLI_AUTH", ""))
    login = with_uri(
        DatabaseLogin(options.value("h", network.LOOPBACK), options.value("p", "6379"), "", secret),
        options.value("u"),
    )
    if ("a" in options or "u" in options) and "no-auth-warning" not in options:
        run.warn(
            "Warning: Using a password with '-a' or '-u' option on the command line interface "
            "may not be safe."
        )
    try:
        server = connect(run, login)
    except NoConnection as error:
        run.warn(f"Could not connect to Redis at {login.host}:{login.port}: {error}")
        run.exit_code = 1
        return
    if not isinstance(server.program, redis.Redis):
        run.warn("Error: Server closed the connection")
        run.exit_code = 1
        return
    _ask(run, server, server.program, login.secret)


def _ask(run: Invocation, process: Process, server: redis.Redis, secret: str) -> None:
    """Like the real client, this exits with 0 when the server answers with an error."""
    run.reports = True
    if secret and (refusal := server.refusal(redis.PROTOCOL, "", secret)):
        run.warn(f"AUTH failed: {refusal}")
        secret = ""
    for words in filter(
        None, [run.operands] if run.operands else map(str.split, (run.call.stdin or "").splitlines())
    ):
        name = words[0].upper()
        if name == "AUTH" and words[1:]:
            refusal = server.refusal(redis.PROTOCOL, "", words[-1])
            secret = secret if refusal else words[-1]
            run.print(refusal or "OK")
        elif refusal := server.refusal(redis.PROTOCOL, "", secret):
            run.print(f"{refusal}\n")
        else:
            run.print(_answer(run, process, server, words))


def _answer(run: Invocation, process: Process, server: redis.Redis, words: list[str]) -> str:
    """As it is printed without a terminal."""
    match [word.lower() for word in words]:
        case ["ping"]:
            return "PONG"
        case ["dbsize"]:
            return str(redis_info.keys(run.host, process) if run.options.value("n", "0") == "0" else 0)
        case ["info", *sections]:
            return redis_info.info(run.host, process, server, sections)
        case ["config", "get", *patterns] if patterns:
            return redis_info.config(server, patterns)
    known = "AUTH, PING, INFO, DBSIZE and CONFIG GET"
    raise UsageError(f"unsupported command '{' '.join(words)}': only {known} can be sent here")
