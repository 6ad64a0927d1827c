"""psql's commands that describe what is stored, such as `\\l` and `\\dt`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from oncall_env.commands.databases.postgres.contents import Contents
from oncall_env.commands.databases.postgres.schema_views import TEMPLATE_ACL, assignments
from oncall_env.commands.databases.sql.catalog import Answer, Unsupported
from oncall_env.commands.databases.sql.functions import pretty_size
from oncall_env.common.globs import matches_glob
from oncall_env.host.programs.postgres.server import SUPERUSER
from oncall_env.host.stored import Index

_KINDS = {"r": ("table", "heap"), "S": ("sequence", None), "i": ("index", "btree")}
_PURPOSES = {
    "postgres": "default administrative connection database",
    "template0": "unmodifiable empty database",
    "template1": "default template for new databases",
}


class NothingFound(Exception):
    """Its message is psql's."""


def _fits(name: str, pattern: str) -> bool:
    return matches_glob(
        name, pattern.replace('"', "").lower().removeprefix("public.").removeprefix("*.") or "*"
    )


def _listing(title: str, headings: str, rows: list[list[Any]], extra: int, is_long: bool) -> Answer:
    """Its last few columns are shown only with a plus."""
    end = None if is_long or not extra else -extra
    return Answer(headings.split("|")[:end], [row[:end] for row in rows], title)


def _databases(contents: Contents, pattern: str, is_long: bool) -> Answer:
    rows = [
        [
            *(name, contents.owner if name == contents.server.database else SUPERUSER),
            *(
                "UTF8",
                "C.UTF-8",
                "C.UTF-8",
                None,
                "libc",
                "\n".join(TEMPLATE_ACL) * name.startswith("template"),
            ),
            *(pretty_size(contents.database_size(name)), "pg_default", _PURPOSES.get(name)),
        ]
        for name in sorted(contents.databases)
        if _fits(name, pattern)
    ]
    headings = "Name|Owner|Encoding|Collate|Ctype|ICU Locale|Locale Provider|Access privileges"
    headings += "|Size|Tablespace|Description"
    return _listing("List of databases", headings, rows, 3, is_long)


def _roles(contents: Contents, pattern: str, is_long: bool) -> Answer:
    powers = "Superuser, Create role, Create DB, Replication, Bypass RLS"
    rows = [
        [name, powers * (name == SUPERUSER), "{}", ""]
        for name in sorted(contents.roles)
        if _fits(name, pattern)
    ]
    return _listing("List of roles", "Role name|Attributes|Member of|Description", rows, 1, is_long)._replace(
        footer=()
    )


def _relations(kinds: str, contents: Contents, pattern: str, is_long: bool) -> Answer:
    is_of_indexes = "i" in kinds
    rows = [
        [
            *("public", name, kind[0], contents.owner, *[contents.table] * is_of_indexes),
            *("permanent", kind[1], pretty_size(contents.table_size(oid) or 0), None),
        ]
        for oid, name in sorted(contents.of_kind(kinds).items(), key=lambda item: item[1])
        if _fits(name, pattern) and (kind := _KINDS[contents.kind_of(oid)])
    ]
    if not rows:
        raise NothingFound(
            f'Did not find any relation named "{pattern}".' if pattern else "Did not find any relations."
        )
    headings = f"Schema|Name|Type|Owner|{'Table|' * is_of_indexes}Persistence|Access method|Size|Description"
    return _listing("List of relations", headings, rows, 4, is_long)


def _index(contents: Contents, index: Index, is_long: bool) -> Answer:
    types = {column.name: column.type for column in contents.columns_of(contents.table)}
    rows = [
        [name, types[name], "yes", name, "extended" if types[name] == "text" else "plain", ""]
        for name in index.columns
    ]
    footer = "primary key, " * (index == contents.indexes[0]) + f'btree, for table "public.{contents.table}"'
    headings = "Column|Type|Key?|Definition|Storage|Stats target"
    answer = _listing(f'Index "public.{index.name}"', headings, rows, 2, is_long)
    return answer._replace(footer=[footer + ", invalid" * (not index.is_valid)])


def _table(contents: Contents, pattern: str, is_long: bool) -> Answer:
    if not pattern:
        return _relations("rS", contents, pattern, is_long)
    name = next((each for each in contents.of_kind("r").values() if _fits(each, pattern)), None)
    if name is None:
        if index := next((each for each in contents.indexes if _fits(each.name, pattern)), None):
            return _index(contents, index, is_long)
        if pattern.startswith("pg_") or any(_fits(other, pattern) for other in contents.relations.values()):
            raise Unsupported(f"describing '{pattern}'")
        raise NothingFound(f'Did not find any relation named "{pattern}".')
    rows = [
        [column, kind, "", "not null", default, "extended" if kind == "text" else "plain", "", "", ""]
        for column, kind, default in contents.columns_of(name)
    ]
    headings = "Column|Type|Collation|Nullable|Default|Storage|Compression|Stats target|Description"
    indexes, options = [], []
    if name == contents.table:
        key, *others = contents.indexes
        indexes = ["Indexes:", f'    "{key.name}" PRIMARY KEY, btree (id)'] + [
            f'    "{each.name}" btree ({", ".join(each.columns)}){" INVALID" * (not each.is_valid)}'
            for each in sorted(others)
        ]
        options = [f"Options: {key}={value}" for key, value in contents.host.stored.database.options.items()]
    footer = [*indexes, *["Access method: heap", *options] * is_long]
    return _listing(f'Table "public.{name}"', headings, rows, 4, is_long)._replace(footer=footer)


def _login_settings(contents: Contents, pattern: str, is_long: bool) -> Answer:
    role, _, database = pattern.partition(" ")
    known = (key[:2] for key in contents.host.stored.database.settings)
    chosen = {scope for scope in known if _fits(scope[0], role) and _fits(scope[1], database)}
    scopes = sorted(chosen, key=lambda scope: [(not name, name) for name in scope])  # nulls come last
    if not scopes:
        whose = f' for role "{role}"' * bool(role) + f' and database "{database}"' * bool(database)
        raise NothingFound(f"Did not find any settings{whose}.")
    rows = [[*scope, "\n".join(assignments(contents, *scope))] for scope in scopes]
    return _listing("List of settings", "Role|Database|Settings", rows, 0, is_long)


def _privileges(contents: Contents, pattern: str, is_long: bool) -> Answer:
    """None was granted."""
    rows = [
        ["public", name, _KINDS[contents.kind_of(oid)][0], "", "", ""]
        for oid, name in contents.of_kind("rS").items()
        if _fits(name, pattern)
    ]
    return _listing(
        "Access privileges", "Schema|Name|Type|Access privileges|Column privileges|Policies", rows, 0, is_long
    )


def _stock(title: str, table: str, contents: Contents, pattern: str, is_long: bool) -> Answer:
    """What every database has. The table's first line has the headings."""
    if is_long:
        raise Unsupported(f"the long form of the {title.lower()}")
    headings, *rows = table.split("\n")
    return _listing(
        title, headings, [row.split("|") for row in rows if _fits(row.partition("|")[0], pattern)], 0, is_long
    )


_COMMANDS: dict[str, Callable[[Contents, str, bool], Answer]] = {
    "d": _table,
    **dict.fromkeys(("l", "list"), _databases),
    **dict.fromkeys(("du", "dg"), _roles),
    "dt": partial(_relations, "r"),
    "di": partial(_relations, "i"),
    "ds": partial(_relations, "S"),
    **dict.fromkeys(("dv", "dm"), partial(_relations, "")),
    "drds": _login_settings,
    **dict.fromkeys(("dp", "z"), _privileges),
    "dn": partial(_stock, "List of schemas", "Name|Owner\npublic|pg_database_owner"),
    "db": partial(
        _stock, "List of tablespaces", "Name|Owner|Location\npg_default|postgres|\npg_global|postgres|"
    ),
    "df": partial(_stock, "List of functions", "Schema|Name|Result data type|Argument data types|Type"),
    "dx": partial(
        _stock,
        "List of installed extensions",
        "Name|Version|Schema|Description\nplpgsql|1.0|pg_catalog|PL/pgSQL procedural language",
    ),
}


def describe(contents: Contents, line: str) -> Answer:
    """Raises NothingFound or Unsupported."""
    command, *patterns = line[1:].rstrip(";").split() or [""]
    pattern = " ".join(patterns[: 2 if command == "drds" else 1])
    if command.removesuffix("+") not in _COMMANDS:
        raise Unsupported(f"'\\{command}'")
    return _COMMANDS[command.removesuffix("+")](contents, pattern, command.endswith("+"))._replace(
        is_evidence=True
    )
