import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from oncall_env.common.settings import ResponderSettings
from oncall_env.responder.store.audit import Trail
from oncall_env.responder.store.database import Database, DatabaseFailure
from oncall_env.responder.store.tables import AuditRow, Table
from tests.responder.samples import request

TAMPERING = [
    *(f"DELETE FROM audit WHERE number {rows}" for rows in ("= 1", "= 2", "= 3", "> 0")),
    *(
        f"UPDATE audit SET {change} WHERE number = {row}"
        for row in (1, 3)
        for change in (
            *(f"{column} = 'x'" for column in ("actor", "event", "detail", "previous_hash", "hash")),
            *("at = at + 1", "incident_id = 9", "number = 9"),
        )
    ),
    "INSERT INTO audit SELECT 4, at, actor, event, 1, detail, hash, hash FROM audit WHERE number = 3",
]


@pytest.fixture
def http(serve):
    """With three rows in its trail."""
    client = serve()
    client.post("/api/incidents/triage", json=request())
    return client


def run(http, *statements):
    with http.database.engine.begin() as connection:
        for statement in statements:
            connection.execute(text(statement))


def disarm(http):
    is_sqlite = http.database.engine.name == "sqlite"
    triggers = ["audit_no_update", "audit_no_delete"] if is_sqlite else ["audit_no_change ON audit"]
    run(http, *(f"DROP TRIGGER {name}" for name in triggers))


def is_valid(http):
    return http.get("/audit/verify").json()["valid"]


def test_the_migrations_build_the_tables(http):
    with http.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_any_tampering_is_refused_and_if_forced_is_found(http):
    for statement in ("DELETE FROM audit", "UPDATE audit SET actor = 'x'"):
        with pytest.raises(DatabaseError, match="append-only"):
            run(http, statement)
    disarm(http)
    run(http, "CREATE TABLE whole AS SELECT * FROM audit")
    for statement in TAMPERING:
        assert is_valid(http)
        run(http, statement)
        assert not is_valid(http), statement
        run(http, "DELETE FROM audit", "INSERT INTO audit SELECT * FROM whole")


@pytest.mark.parametrize("loss", ["row", "head"])
def test_later_rows_and_a_restart_hide_no_loss(http, serve, loss):
    disarm(http)
    if loss == "row":
        run(http, "DELETE FROM audit WHERE number = 3")
    else:
        http.database.head_file.unlink()
        with pytest.raises(DatabaseFailure, match="Put it back"):
            serve()
        http.database.head_file.touch()
    restarted = serve()
    restarted.post("/api/incidents/triage", json=request()).raise_for_status()
    assert not is_valid(restarted)


@pytest.mark.parametrize("committed", [False, True])
def test_a_kill_on_either_side_of_a_commit_leaves_a_valid_trail(http, committed):
    class Dying(Session):
        def commit(self):
            if committed:
                super().commit()
            raise KeyboardInterrupt

    with Dying(http.database.engine) as session:
        trail = Trail(session, http.database.head_file)
        trail.record("test", None)
        with pytest.raises(KeyboardInterrupt):
            trail.commit()
    verdict = http.get("/audit/verify").json()
    assert (verdict["valid"], verdict["count"]) == (True, 3 + committed)
    with http.database.transaction() as now:
        assert verdict["head"] == now.session.get(AuditRow, verdict["count"]).hash


def test_a_later_releases_database_is_refused(http, serve):
    run(http, "UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(DatabaseFailure, match="later release"):
        serve()


@pytest.mark.parametrize(
    "url", ["postgres://app:S3cr3t@{}/x", "mysql://app:S3cr3t@{}/x", "S3cr3t", "sqlite://"]
)
def test_a_database_that_cannot_be_used_is_named_without_its_password(scratch, dead_url, url):
    settings = ResponderSettings(
        responder_home=scratch, DATABASE_URL=url.format(dead_url.removeprefix("http://"))
    )
    with pytest.raises(DatabaseFailure) as refusal:
        Database(settings)
    assert "S3cr3t" not in str(refusal.value)
