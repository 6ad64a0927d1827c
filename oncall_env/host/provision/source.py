"""The history of the application's source, made up to fit its releases when git first reads it.

Each handler takes things and gives them back. A release leaks where a commit has left out the second half.
"""

from collections.abc import Iterator
from typing import NamedTuple

from oncall_env.common.rng import Draw, Pool, stable_hash
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.git.objects import Blob, Commit, commit_of
from oncall_env.host.git.repository import Repository
from oncall_env.host.history import Leak, Paged, Shipped
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.runtimes import runtime_of
from oncall_env.host.site import Role

REPOSITORY = "repo"  # bare, beside the releases
VERSION_FILE, SCHEMA_FILE = "VERSION", "config.schema"
CHANGES = Pool(
    (
        *("add pagination to the list endpoint", "trace slow requests", "validate request bodies"),
        *("retry idempotent upstream calls", "emit an event when a record changes", "tidy error responses"),
        *("simplify the handlers", "refresh stale records on read", "notify subscribers sooner"),
        *("return early on empty results", "reuse the upstream client", "count requests by tenant"),
    ),
    (
        "support conditional requests",
        "report per-route timings",
        "accept bulk updates",
        "flatten the handlers",
    ),
)
_HANDLERS = ("search", "detail", "update", "report")
_TOPICS = ("changed", "expired", "created", "quota", "audit", "status", "refresh", "sync")
_STEPS = ("validate(request)", 'metrics.count("{}")', 'trace.mark("{}")', 'audit.note("{}", request)')
_PAIRS = {
    Leak.MEMORY: ('bus.addListener("{0}", request.notify)', 'bus.removeListener("{0}", request.notify)'),
    Leak.SOCKETS: ('upstream.connect("{0}")', 'upstream.disconnect("{0}")'),
}


class _Language(NamedTuple):
    suffix: str
    handler: str
    statement: str


_JAVA = "class {name} {{\n  Reply handle(Request request) {{\n{body}  }}\n}}\n"
_BRACES = "function {name}(request) {{\n{body}}}\n"
# By the extension of a build.
_LANGUAGES = {
    ".py": _Language(".py", "def {name}(request):\n{body}", "    {}\n"),
    ".jar": _Language(".java", _JAVA, "    {};\n"),
}


def build(paged: Paged) -> Repository:
    source, tags = _Source(paged), {}
    releases, head = paged.history.releases, None
    for last, release in zip((None, *releases), releases, strict=False):
        since = max(last.time if last else 0, release.time - 2 * DAY)
        steps = [(message, source.files()) for message in source.work_towards(release, last)]
        times = sorted(source.draw.randint(since, release.time) for _ in steps)
        for (message, files), time in zip(steps, times, strict=True):
            author = paged.person(source.draw.choice(paged.history.authors))
            head = commit_of(head, files, author, time, message)
        assert isinstance(head, Commit)
        tags[f"v{release.version}"] = head
    assert head
    return Repository.at(head)._replace(tags=tags)


class _Source:
    def __init__(self, paged: Paged) -> None:
        self.draw = Draw(stable_hash(paged.seed, "source"), paged.history.split)
        extension = runtime_of(paged.site[Role.APP]).extension
        self._language = _LANGUAGES.get(extension, _Language(extension, _BRACES, "  {};\n"))
        self._handlers: dict[str, list[str]] = {name: [] for name in _HANDLERS}
        self._left_out: dict[Leak, tuple[str, str]] = {}  # the handler, and the statement that it lacks
        self._sections: tuple[str, ...] = ()
        self._spelling = form_of(paged.site[Role.APP]).spelling
        self._version = self._changelog = ""

    def files(self) -> dict[str, Blob]:
        language = self._language
        texts = {
            VERSION_FILE: f"{self._version}\n",
            SCHEMA_FILE: "".join(f"required: {self._spelling(section)}\n" for section in self._sections),
            "CHANGELOG.md": f"# Changelog\n{self._changelog}",
        }
        for name, statements in self._handlers.items():
            body = "".join(map(language.statement.format, [*statements, "return respond(request)"]))
            texts[f"src/{name}{language.suffix}"] = language.handler.format(name=name, body=body)
        return {path: Blob(text.encode()) for path, text in texts.items()}

    def work_towards(self, release: Shipped, last: Shipped | None) -> Iterator[str]:
        """Each time the files are ready for a commit, it yields the message."""
        draw = self.draw
        others = [each for each in CHANGES.of(draw.split) if each != release.change]
        intents = [release.change, *draw.sample(others, draw.randrange(3))]
        notes = [intent.capitalize() for intent in intents]
        if last is None:
            for leak in (*Leak, *Leak):
                self._add_pair(leak)
        else:
            decisive = draw.choice(notes)
            for message in notes.copy():
                self._work()
                if message == decisive:
                    self._leak_as(release)
                yield message
            for verb, section in _differences(last.sections, release.sections):
                self._sections = release.sections
                notes.append(f"{verb} the service in the config's section `{self._spelling(section)}`")
                yield notes[-1]
        self._sections, self._version = release.sections, release.version
        entry = "".join(f"- {note}\n" for note in notes)
        self._changelog = (
            f"\n## {release.version} ({format_time(release.time, '%F')})\n\n{entry}{self._changelog}"
        )
        yield f"Release {release.version}" if last else "Import the source"

    def _work(self) -> None:
        draw, statements = self.draw, self._handlers[self.draw.choice(_HANDLERS)]
        statements.insert(draw.randint(0, len(statements)), draw.choice(_STEPS).format(draw.choice(_TOPICS)))
        if draw.random() < 0.4:
            self._add_pair(draw.choice(list(Leak)))
        if draw.random() < 0.2 and (whole := self._whole_pairs(draw.choice(list(Leak)))):
            name, *pair = draw.choice(whole)
            for statement in pair:
                self._handlers[name].remove(statement)

    def _add_pair(self, leak: Leak) -> None:
        statements, topic = self._handlers[self.draw.choice(_HANDLERS)], self.draw.choice(_TOPICS)
        take, give_back = (each.format(topic) for each in _PAIRS[leak])
        statements[:] = [take, *statements, give_back]

    def _whole_pairs(self, leak: Leak) -> list[tuple[str, str, str]]:
        pairs = [(_PAIRS[leak][0].format(topic), _PAIRS[leak][1].format(topic)) for topic in _TOPICS]
        return [(name, *pair) for name, own in self._handlers.items() for pair in pairs if pair[1] in own]

    def _leak_as(self, release: Shipped) -> None:
        for leak in Leak:
            if leak in release.leaks and leak not in self._left_out:
                self._add_pair(leak)
                name, _, give_back = self.draw.choice(self._whole_pairs(leak))
                self._handlers[name].remove(give_back)
                self._left_out[leak] = name, give_back
            elif leak in self._left_out and leak not in release.leaks:
                name, give_back = self._left_out.pop(leak)
                self._handlers[name].append(give_back)


def _differences(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    yield from (("Call", section) for section in new if section not in old)
    yield from (("Stop calling", section) for section in old if section not in new)
