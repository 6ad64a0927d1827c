"""pg_dump, as far as the schema."""

from oncall_env.commands.databases.login import NoConnection
from oncall_env.commands.databases.postgres.connection import OPTIONS, log_in, login_of, shows_version
from oncall_env.commands.databases.postgres.session import HostPostgres
from oncall_env.commands.databases.postgres.table_views import definition
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs.postgres import VERSION

_SCHEMA = """\
--
-- PostgreSQL database dump
--

-- Dumped from database version {version}

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

"""
_TABLE = """\
SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.{name} (
{columns}
);

ALTER TABLE public.{name} OWNER TO {owner};

CREATE SEQUENCE public.{name}_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER TABLE public.{name}_id_seq OWNER TO {owner};

ALTER SEQUENCE public.{name}_id_seq OWNED BY public.{name}.id;

ALTER TABLE ONLY public.{name} ALTER COLUMN id SET DEFAULT nextval('public.{name}_id_seq'::regclass);

ALTER TABLE ONLY public.{name}
    ADD CONSTRAINT {name}_pkey PRIMARY KEY (id);

"""


@command("pg_dump", f"{OPTIONS} s|schema-only w|no-password")
def pg_dump(run: Invocation) -> None:
    if shows_version(run):
        return
    try:
        session = log_in(run, login_of(run))
    except NoConnection as error:
        raise UsageError(f"error: {error}") from None
    if "s" not in run.options or not isinstance(session, HostPostgres):
        raise UsageError("unsupported: dumping rows; use --schema-only")
    contents = session.contents
    run.write(_SCHEMA.format(version=VERSION))
    for name in contents.of_kind("r").values():
        columns = ",\n".join(
            f"    {column} {kind}{f' DEFAULT {default}' * (column != 'id' and bool(default))} NOT NULL"
            for column, kind, default in contents.columns_of(name)
        )
        form = (
            _TABLE if name == contents.table else _TABLE[_TABLE.index("CREATE") : _TABLE.index("CREATE SEQ")]
        )
        run.write(form.format(name=name, owner=contents.owner, columns=columns))
    run.write("".join(f"{definition(contents, each)};\n\n" for each in contents.indexes[1:] if each.is_valid))
    run.print("--\n-- PostgreSQL database dump complete\n--\n")
