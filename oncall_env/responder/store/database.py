"""The connection. A change and its audit rows are committed together, by one writer at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, make_url, select
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import Session

from oncall_env.common.settings import ResponderSettings
from oncall_env.responder import CannotTriage
from oncall_env.responder.store.audit import Trail
from oncall_env.responder.store.tables import AuditRow

_MIGRATIONS = Path(__file__).with_name("migrations")


class DatabaseFailure(CannotTriage):
    """It cannot be reached, or is not ours."""


class Transaction(NamedTuple):
    session: Session
    trail: Trail


class Database:
    def __init__(self, settings: ResponderSettings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = _engine(url := _url(settings))
        name = "-".join(str(part) for part in (url.host, url.port, Path(url.database or "").stem) if part)
        self.head_file = settings.home / re.sub(r"[^\w.-]", "-", f"audit-head-{name}.json")
        self._turn = FileLock(settings.home / "database.lock")
        with self._turn, self._naming_trouble(), self.engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
            if not self.head_file.exists() and connection.scalar(select(AuditRow.number).limit(1)):
                raise DatabaseFailure(
                    f"{self.head_file}, the head of this database's audit trail, is missing. Put it back, "
                    "or create it empty to go on with a trail that will never verify."
                )

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self._turn, self._naming_trouble(), Session(self.engine) as session:
            trail = Trail(session, self.head_file)
            yield Transaction(session, trail)
            trail.commit()

    @contextmanager
    def _naming_trouble(self) -> Iterator[None]:
        where = self.engine.url.set(query={})  # which prints without its password
        try:
            yield
        except DatabaseError as error:
            reason = str(error.orig).partition("\n")[0]
            raise DatabaseFailure(f"the database {where} cannot be used: {reason}") from error
        except CommandError as error:
            raise DatabaseFailure(f"{where} is a later release's, or another program's: {error}") from error


def _url(settings: ResponderSettings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.home / "responder.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise DatabaseFailure("DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _engine(url: URL) -> Engine:
    if url.drivername != "sqlite":
        return create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    # Left to itself, Python's driver commits each statement of a migration, and a kill would tear it.
    engine = create_engine(url, connect_args={"isolation_level": None})
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine
