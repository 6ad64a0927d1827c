"""The server's settings as one session sees and changes them: SHOW, SET, ALTER SYSTEM and pg_settings."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager

from oncall_env.commands.databases.postgres.columns import view
from oncall_env.commands.databases.postgres.contents import Contents
from oncall_env.commands.databases.sql.catalog import Answer, Row, SqlError, Unsupported, View
from oncall_env.host.programs.postgres import config
from oncall_env.host.programs.postgres.server import SUPERUSER, VERSION
from oncall_env.host.programs.postgres.values import SETTINGS, setting_named, shown, value_of
from oncall_env.host.programs.settings_table import InvalidSetting
from oncall_env.host.programs.stores import logins

_NOT_IN_A_SESSION = {
    "postmaster": "cannot be changed without restarting the server",
    "sighup": "cannot be changed now",
    **dict.fromkeys(("backend", "superuser-backend"), "cannot be set after connection start"),
}
_CHANGE_RESULTS = ("timezone", "datestyle", "intervalstyle", "search_path")  # which is not simulated
_COLUMNS = (
    "name setting unit context vartype source min_val max_val enumvals boot_val reset_val sourcefile "
    "sourceline pending_restart"
)


@contextmanager
def _as_sql_error() -> Iterator[None]:
    try:
        yield
    except InvalidSetting as error:
        raise SqlError(str(error)) from None


def _text_of(words: str) -> str:
    """Of the value in a SET or an ALTER SYSTEM, which may be a list."""
    item = r"'(?:[^']|'')*+'|\"[^\"]*\"|[-+]?[0-9.]++(?!\w)|[^\W\d][\w$]*+"
    if not re.fullmatch(rf"(?:{item})(?:\s*,\s*(?:{item}))*", words):
        raise SqlError(f'syntax error at or near "{words}"')
    items = re.findall(item, words)
    return ", ".join(each[1:-1].replace("''", "'") if each[0] in "'\"" else each.lower() for each in items)


class SessionSettings:
    def __init__(self, contents: Contents, own: dict[str, str]) -> None:
        """`own` holds those that the session has set."""
        self._contents, self._server, self._own = contents, contents.server, own
        self._scoped = contents.host.stored.database.settings
        self._at_login = logins.for_login(self._scoped, contents.user, contents.database)

    def _value(self, name: str) -> str:
        server = self._server
        derived = {
            "server_version": VERSION,
            "application_name": "psql",
            "config_file": server.config_file,
            "hba_file": server.hba_file,
            "ident_file": server.settings.get(
                "ident_file", f"{posixpath.dirname(server.config_file)}/pg_ident.conf"
            ),
        }
        if name == "wal_buffers" and server.setting(name) == "-1":
            return str(int(server.setting("shared_buffers")) // 32)
        return (derived | self._at_login | self._own).get(name, server.setting(name))

    def current(self, name: str) -> str:
        """As SHOW has it."""
        name = name.lower()
        if name not in (*SETTINGS, *self._own, *self._server.settings):
            raise SqlError(f'unrecognized configuration parameter "{name}"')
        if name == "archive_command" and self._server.setting("archive_mode") == "off":
            return "(disabled)"
        return shown(setting_named(name), self._value(name))

    def show(self, name: str) -> Answer:
        if name.lower() == "all":
            return Answer(
                ["name", "setting"], [[each.name, self.current(key)] for key, each in SETTINGS.items()]
            )
        value = self.current(name)
        return Answer([setting_named(name).name], [[value]])

    def checked(self, name: str, words: str | None) -> str | None:
        """The value, if there is one, of a setting that this user may set for a session."""
        with _as_sql_error():
            setting = setting_named(name)
            if why := _NOT_IN_A_SESSION.get(setting.context):
                raise SqlError(f'parameter "{setting.name}" {why}')
            if setting.context == "superuser" and self._contents.user != SUPERUSER:
                raise SqlError(f'permission denied to set parameter "{setting.name}"')
            return None if words is None else value_of(setting, _text_of(words))

    def set(self, name: str, words: str | None) -> None:
        """No value resets it."""
        if (value := self.checked(name, words)) is None:
            self._own.pop(name.lower(), None)
            return
        if name.lower() in _CHANGE_RESULTS and value.lower() not in ("utc", "public"):
            raise Unsupported(f"setting '{name}'")
        self._own[name.lower()] = value

    def alter_system(self, name: str, words: str | None) -> None:
        """It only writes the file, as an operator could."""
        host, process = self._contents.host, self._contents.process
        path = f"{process.cwd}/{config.AUTO_FILE}"
        try:
            with _as_sql_error(), host.fs.acting_as(host.accounts.users[process.user]):
                earlier = config.parse(host.fs.text(path), path) if host.fs.find(path) else ()
                texts = {each.name: each.text for each in earlier if name.lower() not in (each.name, "all")}
                if (name.lower(), words) != ("all", None):
                    setting = setting_named(name)
                    if setting.name in ("data_directory", "config_file"):
                        raise SqlError(f'parameter "{setting.name}" cannot be changed')
                    if words is not None:
                        texts[name.lower()] = text = _text_of(words)
                        value_of(setting, text)
                lines = "".join(f"{key} = {config.quoted(text)}\n" for key, text in texts.items())
                host.fs.write(path, (config.AUTO_HEADER + lines).encode(errors="replace"))
        except OSError as error:
            raise SqlError(f'could not write to file "{config.AUTO_FILE}.tmp": {error.strerror}') from None

    def _files(self) -> config.Config:
        return config.load(self._contents.host.fs, self._server.config_file)

    def view(self) -> View:
        places = {each.name: each for each in self._files().assignments if each.name in self._server.settings}
        return View(
            _COLUMNS.split(), [self._row(name, places.get(name)) for name in SETTINGS], is_partial=True
        )

    def _row(self, name: str, place: config.Assignment | None) -> Row:
        setting, source = SETTINGS[name], "configuration file" if name in self._server.settings else "default"
        user, database = self._contents.user, self._contents.database
        for label, scope in (
            ("database", ("", database)),
            ("user", (user, "")),
            ("database user", (user, database)),
        ):
            source, place = (label, None) if (*scope, name) in self._scoped else (source, place)
        return {
            "name": setting.name,
            "setting": self._value(name),
            "unit": setting.unit or None,
            "context": setting.context,
            "vartype": setting.type,
            "boot_val": setting.default,
            "source": "session" if name in self._own else source,
            "reset_val": self._at_login.get(name, self._server.setting(name)),
            **dict(zip(("min_val", "max_val"), setting.limits or (), strict=False)),
            "enumvals": tuple(setting.accepts.split("|")) if setting.type == "enum" else None,
            **({"sourcefile": place.file, "sourceline": place.line} if place else {}),
            "pending_restart": name in self._server.pending_restart,
        }

    def file_view(self) -> View:
        """What the files say now, and whether a reload would apply it."""
        read, rows = self._files(), list[Row]()
        last = {each.name: each for each in read.assignments}
        for number, each in enumerate(read.assignments, start=1):
            value, error = read.values.get(each.name), None
            if each.name not in SETTINGS and "." not in each.name:
                error = "unrecognized configuration parameter"
            elif each is last[each.name] and value != self._server.setting(each.name):
                is_fixed = setting_named(each.name).context == "postmaster"
                error = "setting could not be applied" if value is None or is_fixed else None
            rows.append(
                {
                    "sourcefile": each.file,
                    "sourceline": each.line,
                    "seqno": number,
                    "name": each.name,
                    "setting": each.text,
                    "error": error,
                    "applied": read.is_readable and each is last[each.name] and not error,
                }
            )
        return view(
            "pg_file_settings", rows or [{"applied": False, "error": each} for each in read.complaints]
        )
