"""How PostgreSQL's clients find the server and log in, and pg_isready."""

from oncall_env.commands.databases.login import NoConnection, connect, with_uri
from oncall_env.commands.databases.sessions import DatabaseLogin, PostgresSession
from oncall_env.commands.network import network_of
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs.postgres import VERSION, config
from oncall_env.host.site import Role

OPTIONS = "h|host= p|port= U|username= d|dbname= V|version"
SOCKETS = "/var/run/postgresql"


def _cluster_port(run: Invocation) -> str:
    """Debian's wrapper reads it from the configuration of the one cluster."""
    service = run.host.site.services.get(Role.DATABASE)
    return config.lenient_values(run.host.fs, service.config).get("port", "5432") if service else "5432"


def login_of(run: Invocation) -> DatabaseLogin:
    options, env = run.options, run.call.env
    database, user = [*run.operands, "", ""][:2]
    login = DatabaseLogin(
        options.value("h", env.get("PGHOST", "")),
        options.value("p", env.get("PGPORT", _cluster_port(run))),
        options.value("U", user or env.get("PGUSER", run.call.user.name)),
        env.get("PGPASSWORD", ""),
        env.get("PGDATABASE", ""),
    )
    database = options.value("d", database)
    if database.startswith(("postgres://", "postgresql://")):
        login = with_uri(login, database)
    elif "=" in database:
        given = {
            k: value.strip("'") for k, _, value in (word.partition("=") for word in database.split()) if value
        }
        keys = ("host", "port", "user", "password", "dbname")
        login = DatabaseLogin(*(given.get(key, old) for key, old in zip(keys, login, strict=True)))
    else:
        login = login._replace(database=database or login.database)
    return login._replace(
        host="" if login.host.startswith("/") else login.host, database=login.database or login.user
    )


def shows_version(run: Invocation) -> bool:
    if "V" in run.options:
        run.print(f"{run.call.name} (PostgreSQL) {VERSION}")
    return "V" in run.options


def log_in(run: Invocation, login: DatabaseLogin) -> PostgresSession:
    """Raises NoConnection, with all that libpq says."""
    address = " (127.0.0.1)" if login.host == "localhost" else ""
    where = (
        f'at "{login.host}"{address}, port {login.port}'
        if login.host
        else f'on socket "{SOCKETS}/.s.PGSQL.{login.port}"'
    )
    try:
        session = connect(run, network_of(run.host).postgres, login)
    except NoConnection as error:
        reason, hint = str(error), "on that host and accepting TCP/IP connections"
        if not login.host:
            reason, hint = "No such file or directory", "locally and accepting connections on that socket"
        raise NoConnection(
            f"connection to server {where} failed: {reason}\n\tIs the server running {hint}?"
        ) from None
    refusal = session.refusal(run.call.user.name) if session else "server closed the connection unexpectedly"
    if refusal or not session:
        raise NoConnection(f"connection to server {where} failed: {refusal}")
    return session


@command("pg_isready", f"{OPTIONS} t|timeout= q|quiet", usage_status=3)
def pg_isready(run: Invocation) -> None:
    if shows_version(run):
        return
    login = login_of(run)
    try:
        ready = bool(connect(run, network_of(run.host).postgres, login, min(run.options.integer("t", 3), 60)))
    except NoConnection:
        ready = False
    verdict = f"{login.port} - {'accepting connections' if ready else 'no response'}"
    run.exit_code = 0 if ready else 2
    run.sources.append(verdict)
    if "q" not in run.options:
        run.print(f"{login.host or SOCKETS}:{verdict}")
