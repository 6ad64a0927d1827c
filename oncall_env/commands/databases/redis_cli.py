"""redis-cli."""

from oncall_env.commands.databases.login import NoConnection, connect, with_uri
from oncall_env.commands.databases.sessions import DatabaseLogin, RedisSession
from oncall_env.commands.network import network_of
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.host.network import LOOPBACK


@command("redis-cli", "h= p= a|pass= u= n= no-auth-warning raw v|version")
def redis_cli(run: Invocation) -> None:
    options = run.options
    if "v" in options:
        run.print("redis-cli 7.0.15")
        return
    secret = options.value("a", run.call.env.get("REDISCLI_AUTH", ""))
    login = with_uri(
        DatabaseLogin(options.value("h", LOOPBACK), options.value("p", "6379"), "", secret),
        options.value("u"),
    )
    if ("a" in options or "u" in options) and "no-auth-warning" not in options:
        run.warn(
            "Warning: Using a password with '-a' or '-u' option on the command line interface "
            "may not be safe."
        )
    try:
        server = connect(run, network_of(run.host).redis, login)
    except NoConnection as error:
        run.warn(f"Could not connect to Redis at {login.host}:{login.port}: {error}")
        run.exit_code = 1
        return
    if not server:
        run.warn("Error: Server closed the connection")
        run.exit_code = 1
        return
    _ask(run, server, login.secret)


def _ask(run: Invocation, server: RedisSession, secret: str) -> None:
    """Like the real client, this exits with 0 when the server answers with an error."""
    run.reports = True
    if secret and (refusal := server.refusal(secret)):
        run.warn(f"AUTH failed: {refusal}")
        secret = ""
    for words in filter(
        None, [run.operands] if run.operands else map(str.split, (run.call.stdin or "").splitlines())
    ):
        name = words[0].upper()
        if name == "AUTH" and words[1:]:
            refusal = server.refusal(words[-1])
            secret = secret if refusal else words[-1]
            run.print(refusal or "OK")
        elif refusal := server.refusal(secret):
            run.print(f"{refusal}\n")
        else:
            run.print(_answer(run, server, words))


def _answer(run: Invocation, server: RedisSession, words: list[str]) -> str:
    """As it is printed without a terminal."""
    match [word.lower() for word in words]:
        case ["ping"]:
            return "PONG"
        case ["dbsize"]:
            return str(server.keys() if run.options.value("n", "0") == "0" else 0)
        case ["info", *sections]:
            return _info(server.info(), sections)
        case ["config", "get", *patterns] if patterns:
            return _config(server.settings(), patterns)
    known = "AUTH, PING, INFO, DBSIZE and CONFIG GET"
    raise UsageError(f"unsupported command '{' '.join(words)}': only {known} can be sent here")


def _info(sections: dict[str, dict[str, object]], wanted: list[str]) -> str:
    wanted = [name for name in wanted if name not in ("default", "all", "everything")]
    if unknown := [name for name in wanted if name not in sections]:
        raise UsageError(f"unsupported section '{unknown[0]}'")
    texts = [
        f"# {name.title()}\r\n" + "".join(f"{key}:{value}\r\n" for key, value in fields.items())
        for name, fields in sections.items()
        if name in (wanted or sections)
    ]
    return "\r\n".join(texts).removesuffix("\n")


def _config(settings: dict[str, str], patterns: list[str]) -> str:
    names = [name for name in sorted(settings) if any(matches_glob(name, pattern) for pattern in patterns)]
    if not names:
        raise UsageError(f"unsupported setting '{patterns[0]}'")
    return "\n".join(f"{name}\n{settings[name]}" for name in names)
