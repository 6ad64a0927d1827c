"""The ways in which git prints a commit and a date."""

import re
from collections.abc import Callable

from oncall_env.commands.git.session import Fatal, Git
from oncall_env.commands.options import UsageError
from oncall_env.commands.timespec import parse_time
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host.git.objects import Commit
from oncall_env.host.git.repository import BRANCH

OPTIONS = "oneline format= pretty=? date= abbrev-commit decorate=? no-decorate"
_DATES = {
    **dict.fromkeys(("iso", "iso8601", "iso-local"), "%Y-%m-%d %H:%M:%S +0000"),
    **dict.fromkeys(("iso-strict", "iso8601-strict"), "%Y-%m-%dT%H:%M:%S+00:00"),
    "default": "%a %b %-d %H:%M:%S %Y +0000",
    "local": "%a %b %-d %H:%M:%S %Y",
    "rfc": "%a, %-d %b %Y %H:%M:%S +0000",
    "short": "%Y-%m-%d",
}
_DATE_LETTERS = {"i": "iso", "I": "iso-strict", "r": "relative", "s": "short", "t": "unix", "D": "rfc"}
_PLACEHOLDER = re.compile(r"%(C\(\w[\w ]*\)|C(?:red|green|blue|reset)|x[0-7][0-9a-f]|[ac]\w|.)")
_LAYOUTS = ("oneline", "short", "medium", "full", "fuller")


def date(time: int, now: int, style: str) -> str:
    if style == "unix":
        return str(time)
    if style == "relative":
        return _ago(now - time)
    if re.fullmatch(r"format:([ -$&-~]|%[a-zA-Z%])*", style):
        return format_time(time, style.removeprefix("format:"))
    if style not in _DATES:
        raise Fatal(f"unknown date format {style}")
    return format_time(time, _DATES[style])


def _ago(count: int) -> str:
    if count < 0:
        return "in the future"
    for unit, limit, per_next in (("second", 90, 60), ("minute", 90, 60), ("hour", 36, 24), ("day", 14, 1)):
        if count < limit:
            return f"{count} {unit}{'s' * (count != 1)} ago"
        count = (count + per_next // 2) // per_next
    return f"{(count + 3) // 7} weeks ago" if count < 70 else f"{(count + 15) // 30} months ago"


def moment(text: str, now: int) -> int:
    """To git, `2.days` is in the past, and a bare date is at the present time of day."""
    words = re.sub(r"\.(?=[a-z])", " ", text.lower())
    is_a_span = re.fullmatch(r"\d+ ?[a-z]{3,}", words)
    time = parse_time(f"{words} ago" if is_a_span else words, now, days_start_at_midnight=False)
    if time is None:
        raise UsageError(f"unsupported date '{text}'")
    return time + now % DAY * bool(re.fullmatch(r"\d+-\d+-\d+", text))


class Layout:
    """As the options ask."""

    def __init__(self, git: Git) -> None:
        self._git, last = git, git.options.last_of("oneline", "format", "pretty")
        self._is_short = "oneline" in git.options or "abbrev-commit" in git.options
        given = "oneline" if last == "oneline" else git.options.value(last or "pretty")
        self.name = given if given in _LAYOUTS else "medium" if not given and last != "format" else ""
        self.ends_lines = not given.startswith("format:")  # or only puts a line end between commits
        self.template = re.sub("^t?format:", "", given)
        if not self.name and given and self.template == given and "%" not in given:
            raise Fatal(f"invalid --pretty format: {given}")

    def of(self, commit: Commit) -> str:
        """Without a last line end."""
        if not self.name:
            self._git.run.spend(effort=len(self.template))
            return _PLACEHOLDER.sub(lambda match: self._expand(match[1], commit), self.template)
        names = (
            self._names(commit) if self._git.options.last_of("decorate", "no-decorate") == "decorate" else ""
        )
        label = commit.id[: 7 if self._is_short else 40] + f" ({names})" * bool(names)
        if self.name == "oneline":
            return f"{label} {commit.subject}"
        author, when = commit.author, self._date(commit)
        headers = {
            "short": f"Author: {author}",
            "medium": f"Author: {author}\nDate:   {when}",
            "full": f"Author: {author}\nCommit: {author}",
            "fuller": f"Author:     {author}\nAuthorDate: {when}\nCommit:     {author}\nCommitDate: {when}",
        }
        message = commit.subject if self.name == "short" else commit.message
        return f"commit {label}\n{headers[self.name]}\n\n    " + message.replace("\n", "\n    ")

    def _date(self, commit: Commit, style: str = "") -> str:
        return date(
            commit.time, self._git.run.host.clock.now, style or self._git.options.value("date", "default")
        )

    def _names(self, commit: Commit) -> str:
        tags = [f"tag: {name}" for name, each in self._git.repository.tags.items() if each is commit]
        return ", ".join([f"HEAD -> {BRANCH}"] * (commit is self._git.head) + tags)

    def _expand(self, key: str, commit: Commit) -> str:
        parent, body = commit.parent.id if commit.parent else "", commit.message.partition("\n\n")[2]
        values: dict[str, Callable[[], str]] = {
            "H": lambda: commit.id,
            "h": lambda: commit.id[:7],
            "P": lambda: parent,
            "p": lambda: parent[:7],
            "s": lambda: commit.subject,
            "b": lambda: body and f"{body}\n",
            "B": lambda: f"{commit.message}\n",
            "D": lambda: self._names(commit),
            "d": lambda: f" ({names})" if (names := self._names(commit)) else "",
            "n": lambda: "\n",
            "%": lambda: "%",
        }
        if key in values:
            self._git.run.spend(effort=len(commit.message) // 64)
            return values[key]()
        if key[0] in "Cx" and key[1:]:
            return chr(int(key[1:], 16)) if key[0] == "x" else ""
        if key[1:] in ("n", "N", "e", "E"):
            return commit.author.name if key[1] in "nN" else commit.author.email
        if key[1:] in ("d", *_DATE_LETTERS):
            return self._date(commit, _DATE_LETTERS.get(key[1], ""))
        raise UsageError(f"unsupported placeholder '%{key}'")
