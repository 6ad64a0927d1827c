"""redis-cli."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from oncall_env.commands.databases.login import NoConnection, connect, with_uri
from oncall_env.commands.databases.redis import replies, surveys
from oncall_env.commands.databases.redis.replies import OK, RedisError, Reply, Status
from oncall_env.commands.databases.sessions import DatabaseLogin, RedisSession
from oncall_env.commands.network import network_of
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.redis.config import VERSION, split_words
from oncall_env.host.programs.settings_table import InvalidSetting

_OPTIONS = (
    "h= p= a|pass= user= u= n= r= i= e c no-auth-warning raw no-raw csv scan pattern= bigkeys memkeys "
    "latency stat v|version"
)
_ON_REQUEST = ("commandstats", "latencystats")  # the sections that INFO leaves out
_EFFORT_TO_ASK, _EFFORT_TO_LIST = 150, 1500


@command("redis-cli", None)
def redis_cli(run: Invocation) -> None:
    options = run.options = parse(_OPTIONS, run.call.argv, stop_at_operand=True)
    if "v" in options:
        run.print(f"redis-cli {VERSION}")
        return
    secret = options.value("a", run.call.env.get("REDISCLI_AUTH", ""))
    login = DatabaseLogin(
        options.value("h", LOOPBACK),
        options.value("p", "6379"),
        options.value("user"),
        secret,
        options.value("n"),
    )
    login = with_uri(login, options.value("u"))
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
    _converse(run, _Client(run, server), login)


class _Client:
    """A connection, which stays logged in once it is."""

    def __init__(self, run: Invocation, server: RedisSession) -> None:
        self._run, self._server, self._is_let_in = run, server, not server.refusal("")

    def ask(self, *words: str) -> Reply:
        """Raises RedisError."""
        name, refusal = words[0].lower(), self._server.refusal("")
        self._run.spend(
            effort=_EFFORT_TO_LIST if name in ("keys", "scan", "info", "config") else _EFFORT_TO_ASK
        )
        if name == "auth" and len(words) in (2, 3):
            return self._log_in(*words[-1:0:-1])
        if refusal and not (self._is_let_in and refusal.startswith("NOAUTH")):
            self._run.sources.append(refusal)
            raise RedisError(refusal)
        if name == "ping" and len(words) < 3:
            return words[1] if words[1:] else Status("PONG")
        if name == "info":
            self._run.sources.append(text := _info(self._server.info(), [word.lower() for word in words[1:]]))
            return Status(text)
        return self._server.execute(list(words))

    def _log_in(self, secret: str, user: str = "default") -> Reply:
        if refusal := self._server.refusal(secret if user == "default" else f"\0{secret}"):
            self._run.sources.append(refusal)
            raise RedisError(refusal)
        self._is_let_in = True
        return OK


@contextmanager
def _warning(run: Invocation, prefix: str, exit_code: int = 0) -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        run.warn(f"{prefix}{error}")
        run.exit_code = exit_code


def _converse(run: Invocation, client: _Client, login: DatabaseLogin) -> None:
    with _warning(run, "AUTH failed: "):
        if login.secret:
            client.ask("auth", login.user or "default", login.secret)
    with _warning(run, f"SELECT {login.database} failed: "):
        if login.database not in ("", "0"):
            client.ask("select", login.database)
    if mode := run.options.last_of(*surveys.MODES):
        with _warning(run, "ERROR: ", 1):
            surveys.MODES[mode](run, client.ask)
    elif [word.lower() for word in run.operands] == ["monitor"]:
        with _warning(run, "", 1):
            surveys.monitor(run, client.ask)
    elif run.operands:
        count = run.options.integer("r", 1)
        for _ in range(count) if count >= 0 else surveys.rounds(run):
            _send(run, client, run.operands)
            run.wait(surveys.interval(run, 0))
    else:
        for line in filter(str.strip, (run.call.stdin or "").splitlines()):
            if re.fullmatch(r"(?i)\s*(quit|exit)\s*", line):
                return
            try:
                _send(run, client, split_words(line))
            except InvalidSetting:
                run.print("Invalid argument(s)")


def _send(run: Invocation, client: _Client, words: list[str]) -> None:
    """Like the real client, this exits with 0 when the server answers with an error."""
    style = run.options.last_of("raw", "no-raw", "csv") or "raw"
    try:
        reply = client.ask(*words)
    except RedisError as error:
        if "e" in run.options:
            run.warn(str(error))
            run.exit_code = 1
        else:
            run.print({"raw": f"{error}\n", "no-raw": f"(error) {error}", "csv": f'ERROR,"{error}"'}[style])
        return
    text = {"raw": replies.raw, "no-raw": replies.annotated, "csv": replies.as_csv}[style](reply)
    if words[0].lower() != "shutdown":
        run.write(f"{text}\n")
    if [word.lower() for word in words] in (["ping"], ["dbsize"]) or words[0].lower() in ("lrange", "lindex"):
        run.sources.append(text)


def _info(sections: dict[str, dict[str, object]], wanted: list[str]) -> str:
    if unknown := [name for name in wanted if name not in (*sections, "default", "all", "everything")]:
        raise UsageError(f"unsupported section '{unknown[0]}'")
    texts = [
        f"# {'CPU' if name == 'cpu' else name.title()}\r\n"
        + "".join(f"{key}:{value}\r\n" for key, value in fields.items())
        for name, fields in sections.items()
        if {name, "all", "everything"} & {*wanted}
        or (name not in _ON_REQUEST and "default" in (wanted or ["default"]))
    ]
    return "\r\n".join(texts).removesuffix("\n")
