"""Settings for a role or a database. A session keeps those that it found when it logged in."""

from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.stores.access import alter, postgres_of, process_of
from oncall_env.host.site import Role
from oncall_env.host.stored import LoginSettings

READ_ONLY = "default_transaction_read_only"
IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
_MOST_REMEMBERED = 50


def for_login(settings: LoginSettings, role: str, database: str) -> dict[str, str]:
    """A role's setting in one database wins over the role's own, and that over the database's."""
    order = (("", ""), ("", database), (role, ""), (role, database))
    return {key[2]: value for scope in order for key, value in settings.items() if key[:2] == scope}


def change(host: Host, settings: LoginSettings) -> None:
    database = host.stored.database
    earlier = (*database.earlier_settings, (host.clock.now, database.settings))
    alter(host, settings=settings, earlier_settings=earlier[:1] + earlier[1:][-_MOST_REMEMBERED:])


def at_login(host: Host, role: str, time: int) -> dict[str, str]:
    """What a session got that began then, in the application's database."""
    database = host.stored.database
    then = next((old for until, old in database.earlier_settings if time < until), database.settings)
    return for_login(then, role, host.site.database)


def of_service(host: Host, service: Process) -> dict[str, str]:
    """Those that are in force in the sessions of one of the site's services."""
    master, server = process_of(host, Role.DATABASE), postgres_of(host)
    if not (master and server):
        return {}
    since = max(service.started, master.started, server.reconnected)
    return at_login(host, host.site.credentials[Role.DATABASE].user, since)
