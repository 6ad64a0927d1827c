"""psql's commands that describe what is stored, such as `\\l` and `\\dt`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from oncall_env.commands.databases.postgres.contents import (
    COLUMNS,
    INDEX_OID,
    SEQUENCE_OID,
    TABLE_OID,
    Contents,
)
from oncall_env.commands.databases.postgres.schema_views import TEMPLATE_ACL
from oncall_env.commands.databases.sql.catalog import Answer, Unsupported
from oncall_env.commands.databases.sql.functions import pretty_size
from oncall_env.common.globs import matches_glob
from oncall_env.host.programs.postgres.server import SUPERUSER

_KINDS = {TABLE_OID: ("table", "heap"), SEQUENCE_OID: ("sequence", None), INDEX_OID: ("index", "btree")}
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


def _relations(oids: tuple[int, ...], contents: Contents, pattern: str, is_long: bool) -> Answer:
    is_of_indexes = INDEX_OID in oids
    rows = [
        [
            *("public", name, _KINDS[oid][0], contents.owner, *[contents.table] * is_of_indexes),
            *("permanent", _KINDS[oid][1], pretty_size(contents.table_size(oid) or 0), None),
        ]
        for oid, name in contents.relations.items()
        if oid in oids and _fits(name, pattern)
    ]
    if not rows:
        raise NothingFound(
            f'Did not find any relation named "{pattern}".' if pattern else "Did not find any relations."
        )
    headings = f"Schema|Name|Type|Owner|{'Table|' * is_of_indexes}Persistence|Access method|Size|Description"
    return _listing("List of relations", headings, rows, 4, is_long)


def _table(contents: Contents, pattern: str, is_long: bool) -> Answer:
    if not pattern:
        return _relations((TABLE_OID, SEQUENCE_OID), contents, pattern, is_long)
    name = contents.table
    if not (contents.has_table and _fits(name, pattern)):
        if pattern.startswith("pg_") or any(_fits(other, pattern) for other in contents.relations.values()):
            raise Unsupported(f"describing '{pattern}'")
        raise NothingFound(f'Did not find any relation named "{pattern}".')
    rows = [
        [
            column,
            kind,
            "",
            "not null",
            default.format(name),
            "extended" if kind == "text" else "plain",
            "",
            "",
            "",
        ]
        for column, (kind, default) in COLUMNS.items()
    ]
    headings = "Column|Type|Collation|Nullable|Default|Storage|Compression|Stats target|Description"
    footer = ["Indexes:", f'    "{name}_pkey" PRIMARY KEY, btree (id)', *["Access method: heap"] * is_long]
    return _listing(f'Table "public.{name}"', headings, rows, 4, is_long)._replace(footer=footer)


def _privileges(contents: Contents, pattern: str, is_long: bool) -> Answer:
    """None was granted."""
    rows = [
        ["public", name, _KINDS[oid][0], "", "", ""]
        for oid, name in contents.relations.items()
        if oid != INDEX_OID and _fits(name, pattern)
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
    "dt": partial(_relations, (TABLE_OID,)),
    "di": partial(_relations, (INDEX_OID,)),
    "ds": partial(_relations, (SEQUENCE_OID,)),
    **dict.fromkeys(("dv", "dm"), partial(_relations, ())),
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
    command, pattern = [*line[1:].rstrip(";").split(), "", ""][:2]
    if command.removesuffix("+") not in _COMMANDS:
        raise Unsupported(f"'\\{command}'")
    return _COMMANDS[command.removesuffix("+")](contents, pattern, command.endswith("+"))._replace(
        is_evidence=True
    )
