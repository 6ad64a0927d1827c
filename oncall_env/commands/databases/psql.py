"""psql and pg_isready."""

import re

from oncall_env.commands.databases import select, table
from oncall_env.commands.databases.login import NoConnection, connect, with_uri
from oncall_env.commands.databases.postgres_session import SqlError
from oncall_env.commands.databases.sessions import DatabaseLogin, PostgresSession
from oncall_env.commands.network import network_of
from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs import postgres
from oncall_env.host.site import Role

_CONNECTION = "h|host= p|port= U|username= d|dbname= V|version"
_OPTIONS = (
    f"{_CONNECTION} c|command= f|file= l|list t|tuples-only A|no-align F|field-separator= x|expanded "
    "w|no-password q|quiet X|no-psqlrc v|set= P|pset="
)
_STATEMENT = re.compile(r"\s*(?:--.*|(\\.*|(?:'[^']*'|[^;\\])+))")


def _cluster_port(run: Invocation) -> str:
    """Debian's wrapper reads it from the configuration of the one cluster."""
    service = run.host.site.services.get(Role.DATABASE)
    config = run.host.fs.find(service.config) if service else None
    ports = re.findall(rb"^[ \t]*port\s*+=?\s*'?([0-9]+)", config.settings if config else b"", re.MULTILINE)
    return ports[-1].decode() if ports else "5432"


def _login(run: Invocation) -> DatabaseLogin:
    options, env = run.options, run.call.env
    database, user = [*run.operands, "", ""][:2]
    host = options.value("h", env.get("PGHOST", ""))
    login = DatabaseLogin(
        "" if host.startswith("/") else host,
        options.value("p", env.get("PGPORT", _cluster_port(run))),
        options.value("U", user or env.get("PGUSER", run.call.user.name)),
        env.get("PGPASSWORD", ""),
        env.get("PGDATABASE", ""),
    )
    database = options.value("d", database)
    if database.startswith(("postgres://", "postgresql://")):
        return with_uri(login, database)
    if "=" not in database:
        return login._replace(database=database or login.database)
    given = {
        key: value.strip("'") for key, _, value in (word.partition("=") for word in database.split()) if value
    }
    keys = ("host", "port", "user", "password", "dbname")
    return DatabaseLogin(*(given.get(key, old) for key, old in zip(keys, login, strict=True)))


def _shows_version(run: Invocation) -> bool:
    if "V" in run.options:
        run.print(f"{run.call.name} (PostgreSQL) {postgres.VERSION}")
    return "V" in run.options


@command("pg_isready", f"{_CONNECTION} t|timeout= q|quiet", usage_status=3)
def pg_isready(run: Invocation) -> None:
    if _shows_version(run):
        return
    login = _login(run)
    try:
        ready = bool(connect(run, network_of(run.host).postgres, login, min(run.options.integer("t", 3), 60)))
    except NoConnection:
        ready = False
    verdict = f"{login.port} - {'accepting connections' if ready else 'no response'}"
    run.exit_code = 0 if ready else 2
    run.sources.append(verdict)
    if "q" not in run.options:
        run.print(f"{login.host or 'localhost'}:{verdict}")


def _log_in(run: Invocation, login: DatabaseLogin) -> PostgresSession:
    """Raises NoConnection."""
    try:
        session = connect(run, network_of(run.host).postgres, login)
    except NoConnection as error:
        reason, hint = str(error), "on that host and accepting TCP/IP connections"
        if not login.host:
            reason, hint = "No such file or directory", "locally and accepting connections on that socket"
        raise NoConnection(f"{reason}\n\tIs the server running {hint}?") from None
    if not session:
        raise NoConnection("server closed the connection unexpectedly")
    if refusal := session.refusal(run.call.user.name):
        raise NoConnection(refusal)
    return session


@command("psql", _OPTIONS)
def psql(run: Invocation) -> None:
    if _shows_version(run):
        return
    for key, known in (("v", ("ON_ERROR_STOP=1", "ON_ERROR_STOP=on")), ("P", ("pager=off",))):
        if unknown := [value for value in run.options.values(key) if value not in known]:
            raise UsageError(f"unsupported option '-{key} {unknown[0]}'")
    login = _login(run)
    try:
        session = _log_in(run, login)
    except NoConnection as error:
        socket = f'on socket "/var/run/postgresql/.s.PGSQL.{login.port}"'
        where = f'at "{login.host}", port {login.port}' if login.host else socket
        run.fail(f"error: connection to server {where} failed: {error}", 2)
        return
    scripts = [(key, value) for key, value in run.options.given if key in "cf"]
    with run.attempt("error"):
        for key, value in [("c", "\\l")] if "l" in run.options else scripts or [("f", "-")]:
            script = value if key == "c" else run.read_to_parse(value)
            if not _run_script(run, session, script, is_file=key == "f"):
                return


def _run_script(run: Invocation, session: PostgresSession, script: str, *, is_file: bool) -> bool:
    """Whether to go on. An error in a file is passed over, unless ON_ERROR_STOP is set."""
    run.exit_code = 0
    for statement in filter(None, map(str.strip, _STATEMENT.findall(script))):
        if statement == r"\q":
            return False
        try:
            _run_statement(run, session, statement)
        except select.Unsupported as part:
            raise UsageError(f"unsupported SQL: {part}\n{session.what_works}") from None
        except SqlError as error:
            run.warn(f"ERROR:  {error}")
            if not is_file or "v" in run.options:
                run.exit_code = 3 if is_file else 1
                return "v" not in run.options
    return True


def _run_statement(run: Invocation, session: PostgresSession, statement: str) -> None:
    options = run.options
    if statement in (r"\x", r"\x on"):
        options.given.append(("x", ""))
        run.options = Options(options.given, options.operands)
        run.write("Expanded display is on.\n" * ("q" not in options))
        return
    answer = session.execute(statement)
    if isinstance(answer, str):
        run.write(f"{answer}\n" * ("q" not in options))
        return
    run.write(text := table.render(answer, options))
    if select.tells_of_the_world(statement):
        run.sources.append(text.replace(table.text(statement), ""))  # it can see its own text
