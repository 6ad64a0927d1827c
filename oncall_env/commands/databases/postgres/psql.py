"""psql."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from oncall_env.commands.databases.login import NoConnection
from oncall_env.commands.databases.postgres.connection import (
    OPTIONS,
    SOCKETS,
    log_in,
    login_of,
    shows_version,
)
from oncall_env.commands.databases.postgres.descriptions import NothingFound
from oncall_env.commands.databases.postgres.table import Style, render, size_of
from oncall_env.commands.databases.sql.catalog import Answer, Disconnected, SqlError, Unsupported
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.programs.postgres.values import truth

_OPTIONS = (
    f"{OPTIONS} c|command= f|file= l|list t|tuples-only A|no-align csv F|field-separator= x|expanded "
    "w|no-password q|quiet X|no-psqlrc n|no-readline e|echo-queries v|set|variable= P|pset="
)
_AS_SETTINGS = {"t": "tuples_only=on", "x": "expanded=on", "A": "format=unaligned", "csv": "format=csv"}
_LABELS = {
    "expanded": "Expanded display",
    "tuples_only": "Tuples only",
    "footer": "Default footer",
    "format": "Output format",
    "fieldsep": "Field separator",
    "null": "Null display",
    "pager": "Pager usage",
}
_PIECE = re.compile(
    r"""--.*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'?|"[^"]*"?|\$\$(?s:.*?)(?:\$\$|\Z)|\\.*|;|[^-/'"$\\;]+|."""
)
_VERBS = (
    "abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate "
    "declare delete discard do drop end execute explain fetch grant import insert listen load lock merge "
    "move notify prepare reassign refresh reindex release reset revoke rollback savepoint security select "
    "set show start table truncate unlisten update vacuum values with"
)
_TRANSACTION = re.compile(r"(?i)(begin|commit|rollback)(\s+(transaction|work))?(\s+read\s+only)?")
_ONLY_ALONE = re.compile(r"(?i)alter\s+system|vacuum|\w+\s+(index|table)\s+concurrently|\w+\s+prepared")
_ENDED = (
    "FATAL:  terminating connection due to administrator command\nserver closed the connection unexpectedly\n"
    "\tThis probably means the server terminated abnormally\n\tbefore or while processing the request.\n"
    "connection to server was lost"
)


class _Quit(Exception):
    pass


@command("psql", _OPTIONS)
def psql(run: Invocation) -> None:
    if shows_version(run):
        return
    scripts = [(key, value) for key, value in run.options.given if key in ("c", "f")]
    try:
        with closing(client := _Client(run)), run.attempt("error"):
            for key, value in [("c", "\\l")] if "l" in run.options else scripts or [("f", "-")]:
                client.run_script(
                    value if key == "c" else run.read_to_parse(value), "" if key == "c" else value
                )
    except NoConnection as error:
        run.fail(f"error: {error}", 2)
    except Disconnected:
        run.warn(_ENDED)
        run.exit_code = 2
    except _Quit:
        pass


def _statements(script: str) -> Iterator[tuple[str, int]]:
    """Each without its comments, and with the line on which it ends. `\\gx` follows its statement's text."""
    pieces: list[str] = []
    line = 1
    for piece in [*_PIECE.findall(script.rstrip()), ";"]:
        line += piece.count("\n")
        if piece == ";" or piece.strip() in ("\\g", "\\gx"):
            if statement := "".join(pieces).strip():
                yield statement + "\\gx" * (piece.strip() == "\\gx"), line
            pieces.clear()
        elif piece.startswith("\\"):
            yield piece.strip(), line
        else:
            pieces.append(" " if piece.startswith(("--", "/*")) else piece)


class _Client:
    def __init__(self, run: Invocation) -> None:
        self._run, self._style, self._login = run, Style(), login_of(run)
        self._stops_on_error = self._is_timed = self._in_transaction = self._is_aborted = False
        for key, value in run.options.given:
            if key in (*_AS_SETTINGS, "F", "P"):
                self._pset(*_AS_SETTINGS.get(key, f"fieldsep={value}" if key == "F" else value).split("=", 1))
            elif key == "v":
                self._set(*value.split("=", 1))
        if "l" in run.options and not (run.operands or "d" in run.options):
            self._login = self._login._replace(database="postgres")
        self._session = log_in(run, self._login)

    def _tell(self, message: str) -> None:
        self._run.write(f"{message}\n" * ("q" not in self._run.options))

    def run_script(self, script: str, file: str) -> None:
        """That of -c is one transaction. An error in a file is passed over, unless ON_ERROR_STOP is set."""
        run, statements = self._run, list(_statements(script))
        run.exit_code = 0
        for statement, line in statements:
            if not (file or statement.startswith("\\")):
                self._session.begin()
            try:
                self._execute(statement, is_alone=bool(file) or len(statements) == 1)
            except Unsupported as part:
                raise UsageError(f"unsupported SQL: {part}\n{self._session.what_works}") from None
            except NothingFound as error:
                run.warn(str(error))
                run.exit_code = int(not file and statement.split()[0] in ("\\d", "\\d+") and " " in statement)
            except SqlError as error:
                place = f"psql:{file}:{line}: " if file not in ("", "-") else ""
                run.warn(f"{place}ERROR:  {error}{_pointer(statement, error.position)}")
                self._is_aborted = self._in_transaction
                self._session.end(commits=False)
                if not file or self._stops_on_error:
                    run.exit_code = 3 if file else 1
                    if self._stops_on_error:
                        raise _Quit from None
                    return
        if not self._in_transaction:
            self._session.end(commits=True)

    def close(self) -> None:
        """A transaction that is still open is rolled back."""
        self._session.end(commits=False)

    def _execute(self, statement: str, *, is_alone: bool) -> None:
        run, style = (
            self._run,
            replace(self._style, expanded=self._style.expanded or statement.endswith("\\gx")),
        )
        statement = statement.removesuffix("\\gx")
        if statement.startswith("\\") and self._of_the_client(
            *statement[1:].replace("'", "").split() or [""]
        ):
            return
        if "e" in run.options:
            run.print(statement)
        answer = self._ask(statement, is_alone)
        while self._session.warnings:
            run.warn(self._session.warnings.pop(0))
        if isinstance(answer, str):
            self._tell(answer)
        else:
            run.spend(size_of(answer), effort=2 * len(answer.rows) * len(answer.headings))
            run.write(render(answer, style))
            if answer.is_evidence:
                run.sources.extend(answer.footer or ())
                run.sources.append(
                    render(
                        _without(answer, statement), replace(style, tuples_only=True, null="", fieldsep="|")
                    )
                )
        run.write("Time: 0.412 ms\n" * self._is_timed)

    def _ask(self, statement: str, is_alone: bool) -> Answer | str:
        if (verb := re.match(r"[a-zA-Z]\w*", statement)) and verb[0].lower() not in _VERBS.split():
            raise SqlError(f'syntax error at or near "{verb[0]}"', 0)
        if found := _TRANSACTION.fullmatch(statement):
            tag = "ROLLBACK" if self._is_aborted else found[1].upper()
            if self._in_transaction == (tag == "BEGIN"):
                state = "already a" if self._in_transaction else "no"
                self._session.warnings.append(f"WARNING:  there is {state} transaction in progress")
            self._in_transaction, self._is_aborted = tag == "BEGIN", False
            if self._in_transaction:
                self._session.begin()
            else:
                self._session.end(commits=tag == "COMMIT")
            return tag
        if self._is_aborted:
            raise SqlError("current transaction is aborted, commands ignored until end of transaction block")
        if (self._in_transaction or not is_alone) and (found := _ONLY_ALONE.match(statement)):
            name = re.sub(r"(?<=REINDEX) \w+", "", " ".join(found[0].upper().split()))
            raise SqlError(f"{name} cannot run inside a transaction block")
        return self._session.execute(statement, lambda effort: self._run.spend(effort=effort))

    def _of_the_client(self, name: str, *arguments: str) -> bool:
        """Whether it is a backslash command that needs no server."""
        style, login = self._style, self._login
        match name, arguments:
            case "q" | "quit", _:
                raise _Quit
            case "echo", _:
                self._run.print(" ".join(arguments))
            case "x" | "t", _:
                self._tell(self._pset("expanded" if name == "x" else "tuples_only", *arguments[:1]))
            case "a", _:
                self._tell(self._pset("format", "unaligned" if style.format == "aligned" else "aligned"))
            case "timing", _:
                self._is_timed = bool(truth(arguments[0])) if arguments else not self._is_timed
                self._tell(f"Timing is {'on' if self._is_timed else 'off'}.")
            case "pset", [key, *value]:
                self._tell(self._pset(key, *value[:1]))
            case "set", [key, *value]:
                self._set(key, *value[:1])
            case "c" | "connect", [database]:
                self._login = login._replace(database=database)
                self._session = log_in(self._run, self._login)
                self._tell(f'You are now connected to database "{database}" as user "{login.user}".')
            case "conninfo", _:
                where = f'on host "{login.host}"' if login.host else f'via socket in "{SOCKETS}"'
                who = f'database "{login.database}" as user "{login.user}"'
                self._run.print(f'You are connected to {who} {where} at port "{login.port}".')
            case _:
                return False
        return True

    def _pset(self, name: str, value: str | None = None) -> str:
        """Returns what psql says of it. A switch with no value is turned over. No terminal means no pager."""
        if name not in _LABELS or (name == "format" and value not in ("aligned", "unaligned", "csv")):
            raise UsageError(f"unsupported option '-P {name}'")
        if isinstance(old := getattr(self._style, name, False), bool):
            setattr(self._style, name, is_on := not old if value is None else bool(truth(value)))
            return (
                f"{_LABELS[name]} is {'used automatically' if value == 'auto' else 'on' if is_on else 'off'}."
            )
        setattr(self._style, name, new := old if value is None else value[:20])
        return f"Output format is {new}." if name == "format" else f'{_LABELS[name]} is "{new}".'

    def _set(self, name: str, value: str = "on") -> None:
        if name != "ON_ERROR_STOP":
            raise UsageError(f"unsupported variable '{name}'")
        self._stops_on_error = bool(truth(value))


def _pointer(statement: str, position: int | None) -> str:
    """The line of an error, with a caret under its place."""
    if position is None:
        return ""
    *earlier, start = statement[:position].split("\n")
    label = f"LINE {len(earlier) + 1}: "
    return f"\n{label}{statement.split(chr(10))[len(earlier)]}\n{' ' * len(label + start)}^"


def _without(answer: Answer, statement: str) -> Answer:
    """A statement can see its own text, which is no evidence. Nor are the headings, which it may choose."""
    rows = [
        [None if isinstance(v, str) and statement.startswith(v) else v for v in row] for row in answer.rows
    ]
    return Answer([""] * len(answer.headings), rows)
