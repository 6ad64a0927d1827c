"""Statements that change the application's database: indexes, upkeep, flags, and settings for logins."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oncall_env.commands.databases.postgres.contents import Contents
from oncall_env.commands.databases.postgres.settings import SessionSettings
from oncall_env.commands.databases.sql.catalog import Answer, SqlError, Unsupported
from oncall_env.host.change_log import Verb
from oncall_env.host.programs.postgres.server import SUPERUSER
from oncall_env.host.programs.postgres.values import truth
from oncall_env.host.programs.stores import logins, planner
from oncall_env.host.programs.stores.access import alter
from oncall_env.host.stored import FEATURES, Index, Lock

_NAME = r'(?:public\.)?"?(\w+)"?'
_KEY = re.compile(r'(?i)\s*"?(\w+)"?(?:\s+(?:asc|desc))?(?:\s+nulls\s+(?:first|last))?\s*')
_SET = r"(?:set (\w+) ?(?:=| to\b) ?(?:default|(.+))|reset (\w+))"
_MOST_INDEXES, _MOST_SETTINGS, _LONGEST_NAME = 20, 40, 63


@dataclass(frozen=True)
class Changes:
    """Each method takes the groups of its pattern in `_STATEMENTS`, and returns the command's tag."""

    contents: Contents
    settings: SessionSettings
    select: Callable[[str], Answer]
    warnings: list[str]

    def execute(self, statement: str) -> str | None:
        """None for any other statement."""
        words = " ".join(statement.split())
        for tag, pattern, method in _STATEMENTS:
            if found := re.fullmatch(pattern, words, re.IGNORECASE):
                if tag and self.settings.current(logins.READ_ONLY) == "on":
                    raise SqlError(f"cannot execute {tag} in a read-only transaction")
                result: str = method(self, *found.groups(""))
                return result
        return None

    def _alter(self, **changes: Any) -> None:
        self.contents.host.changes.record(Verb.CONFIGURE, "the application's database")
        alter(self.contents.host, **changes)

    def _lock(self, table: str, mode: Lock, if_an_index: str = "an index") -> None:
        """Only the application's table can be changed."""
        if table.lower() not in self.contents.relations.values():
            raise SqlError(f'relation "{table}" does not exist')
        if table.lower() in self.contents.of_kind("i").values():
            raise SqlError(f'"{table}" is {if_an_index}')
        if table.lower() != self.contents.table:
            raise Unsupported(f"changing '{table}'")
        self.contents.require_lock(table.lower(), mode)

    def _index(self, name: str, kind: str = "relation", hint: str = "") -> Index:
        if found := next((each for each in self.contents.indexes if each.name == name.lower()), None):
            return found
        if name.lower() in self.contents.relations.values():
            raise SqlError(f'"{name}" is not an index{hint}')
        raise SqlError(f'{kind} "{name}" does not exist')

    def _build(self, table: str, concurrently: str, indexes: tuple[Index, ...]) -> None:
        mode = Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.SHARE
        self._lock(table, mode, "not a table or materialized view")
        blocked = self.contents.host.stored.database.blocking_rebuilds + (not concurrently)
        self._alter(indexes=indexes, blocking_rebuilds=blocked)

    def create_index(self, concurrently: str, if_missing: str, name: str, table: str, keys: str) -> str:
        contents, indexes = self.contents, self.contents.host.stored.database.indexes
        self._lock(table, Lock.ACCESS_SHARE)
        found = [_KEY.fullmatch(each) for each in keys.split(",")]
        if not all(found) or len(indexes) >= _MOST_INDEXES:
            raise Unsupported("an index on anything but columns" if not all(found) else "so many indexes")
        columns = tuple(each[1].lower() for each in found if each)
        known = [column.name for column in contents.columns_of(contents.table)]
        if missing := next((each for each in columns if each not in known), None):
            raise SqlError(f'column "{missing}" does not exist')
        usual, taken = (
            f"{contents.table}_{'_'.join(columns)}"[: _LONGEST_NAME - 6],
            contents.relations.values(),
        )
        free = (each for n in range(_MOST_INDEXES + 1) if (each := f"{usual}_idx{n or ''}") not in taken)
        name = name.lower()[:_LONGEST_NAME] or next(free)
        if name in taken and not if_missing:
            raise SqlError(f'relation "{name}" already exists')
        if name in taken:
            self.warnings.append(f'NOTICE:  relation "{name}" already exists, skipping')
        else:
            oid = max(contents.relations) + 1000
            self._build(table, concurrently, (*indexes, Index(name, columns, oid)))
        return "CREATE INDEX"

    def drop_index(self, concurrently: str, if_there: str, name: str) -> str:
        if if_there and name.lower() not in self.contents.relations.values():
            self.warnings.append(f'NOTICE:  index "{name}" does not exist, skipping')
            return "DROP INDEX"
        index = self._index(name, "index", "\nHINT:  Use DROP TABLE to remove a table.")
        key, *others = self.contents.indexes
        if index == key:
            constraint = f"constraint {key.name} on table {self.contents.table}"
            hint = f"HINT:  You can drop {constraint} instead."
            raise SqlError(f"cannot drop index {key.name} because {constraint} requires it\n{hint}")
        self._lock(
            self.contents.table, Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.ACCESS_EXCLUSIVE
        )
        self._alter(indexes=tuple(each for each in others if each != index))
        return "DROP INDEX"

    def rename_index(self, name: str, new: str) -> str:
        index, (_, *others), new = self._index(name), self.contents.indexes, new.lower()[:_LONGEST_NAME]
        if new in self.contents.relations.values():
            raise SqlError(f'relation "{new}" already exists')
        if index not in others:
            raise Unsupported("renaming the primary key")
        self._alter(indexes=tuple(each._replace(name=new) if each == index else each for each in others))
        return "ALTER INDEX"

    def reindex(self, kind: str, concurrently: str, name: str) -> str:
        indexes = self.contents.indexes[1:]
        chosen = [self._index(name)] if kind.lower() == "index" else indexes
        if kind.lower() == "table" and concurrently:
            skipped = 'WARNING:  cannot reindex invalid index "public.{}" concurrently, skipping'
            self.warnings.extend(skipped.format(each.name) for each in indexes if not each.is_valid)
            chosen = []
        rebuilt = tuple(each._replace(is_valid=each.is_valid or each in chosen) for each in indexes)
        self._build(self.contents.table if kind.lower() == "index" else name, concurrently, rebuilt)
        return "REINDEX"

    def set_option(self, table: str, value: str) -> str:
        """Turning autovacuum off keeps what it has done."""
        host, database = self.contents.host, self.contents.host.stored.database
        self._lock(table, Lock.SHARE_UPDATE_EXCLUSIVE)
        if (is_on := truth(value) if value else True) is None:
            raise SqlError(f'invalid value for boolean option "{planner.AUTOVACUUM}": {value}')
        if planner.has_autovacuum(database):
            alter(host, vacuumed_to=planner.horizon(host), autovacuumed=host.clock.now, loaded=0)
        self._alter(options={planner.AUTOVACUUM: str(is_on).lower()} if value else {})
        return "ALTER TABLE"

    def end_prepared(self, verb: str, gid: str) -> str:
        database, commits = self.contents.host.stored.database, verb.lower() == "commit"
        if not (found := next((each for each in database.prepared if each.gid == gid), None)):
            raise SqlError(f'prepared transaction with identifier "{gid}" does not exist')
        if self.contents.user != SUPERUSER:
            hint = "HINT:  Must be superuser or the user that prepared the transaction."
            raise SqlError(f"permission denied to finish prepared transaction\n{hint}")
        if not self.contents.has_table:
            hint = "HINT:  Connect to the database where the transaction was prepared to finish it."
            raise SqlError(f"prepared transaction belongs to another database\n{hint}")
        others = tuple(each for each in database.prepared if each != found)
        self._alter(prepared=others, resolved={**database.resolved, gid: commits})
        return f"{verb.upper()} PREPARED"

    def switch_features(self, assignments: str, condition: str, returning: str) -> str:
        host = self.contents.host
        values = dict(each.partition("=")[::2] for each in re.sub("[ ']", "", assignments.lower()).split(","))
        value, stamps = values.pop("enabled", ""), values.pop("changed_at", "")
        if values or returning or not value or stamps not in ("", "now()"):
            raise Unsupported("an UPDATE that does more than set enabled, and changed_at to now()")
        chosen = self.select(f"select name, tenant from {FEATURES} {condition}").rows
        if (is_on := truth(value)) is None:
            raise SqlError(f'invalid input syntax for type boolean: "{value}"')
        features = tuple(
            each._replace(is_on=is_on, changed=host.clock.now if stamps else each.changed)
            if [each.name, each.tenant] in chosen
            else each
            for each in host.stored.database.features
        )
        self._alter(features=features)
        return f"UPDATE {len(chosen)}"

    def set_for_role(self, role: str, database: str, name: str, words: str, reset: str) -> str:
        if role not in self.contents.roles:
            raise SqlError(f'role "{role}" does not exist')
        if self.contents.user not in (SUPERUSER, role):
            raise SqlError("permission denied")
        self._set_for_logins(role, database, (name or reset).lower(), words)
        return "ALTER ROLE"

    def set_for_database(self, database: str, name: str, words: str, reset: str) -> str:
        if self.contents.user != SUPERUSER and database != self.contents.server.database:
            raise SqlError(f"must be owner of database {database}")
        self._set_for_logins("", database, (name or reset).lower(), words)
        return "ALTER DATABASE"

    def _set_for_logins(self, role: str, database: str, name: str, words: str) -> None:
        host = self.contents.host
        if database and database not in self.contents.databases:
            raise SqlError(f'database "{database}" does not exist')
        gone = ((role, database, name), (role, database, "all"))
        settings = {
            key: value
            for key, value in host.stored.database.settings.items()
            if key not in gone and not (name == "all" and key[:2] == (role, database))
        }
        if (name, words) != ("all", "") and (value := self.settings.checked(name, words or None)) is not None:
            settings[role, database, name] = value
        if len(settings) > _MOST_SETTINGS:
            raise Unsupported("so many settings for roles and databases")
        logins.change(host, settings)
        self._alter()


_STATEMENTS: tuple[tuple[str, str, Callable[..., str]], ...] = (
    (
        "CREATE INDEX",
        rf"create index (concurrently )?(if not exists )?(?:{_NAME} )?on {_NAME}(?: using btree)? ?\((.*)\)",
        Changes.create_index,
    ),
    ("DROP INDEX", rf"drop index (concurrently )?(if exists )?{_NAME}", Changes.drop_index),
    ("ALTER INDEX", rf"alter index {_NAME} rename to {_NAME}", Changes.rename_index),
    ("", rf"reindex (index|table) (concurrently )?{_NAME}", Changes.reindex),
    (
        "ALTER TABLE",
        rf"alter table (?:only )?{_NAME} (?:re)?set ?\( ?{planner.AUTOVACUUM}(?: ?= ?'?(\w+)'?)? ?\)",
        Changes.set_option,
    ),
    ("", r"(commit|rollback) prepared '([^']*)'", Changes.end_prepared),
    (
        "UPDATE",
        rf"update (?:public\.)?{FEATURES} set (.*?)( where .*?)?( returning .*)?",
        Changes.switch_features,
    ),
    ("ALTER ROLE", rf"alter (?:role|user) {_NAME}(?: in database {_NAME})? {_SET}", Changes.set_for_role),
    ("ALTER DATABASE", rf"alter database {_NAME} {_SET}", Changes.set_for_database),
)
