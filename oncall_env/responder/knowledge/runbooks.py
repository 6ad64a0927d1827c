"""Runbooks in Markdown. Each section is one remedy: its heading, when it applies, and its commands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from markdown_it import MarkdownIt

from oncall_env.causes import Cause, parse_cause
from oncall_env.common.settings import Platform
from oncall_env.responder import CannotTriage
from oncall_env.responder.masking import masked
from oncall_env.responder.reading.files import visible_files

SHIPPED = Path(__file__).with_name("runbooks")
SERVICE = "{service}"

_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---\n", re.DOTALL)
_CAUSE = re.compile(r"""^(?:cause|error_type): *["']?([^"'\n]+)""", re.IGNORECASE | re.MULTILINE)
_SPANS_LINES = re.compile(r"<<|(?:\bdo|\bthen|[{|]|&&)$", re.MULTILINE)
_SHELLS = {"bash", "sh", "shell", "zsh", "console", "sql"}


@dataclass
class RunbookRemedy:
    runbook: str
    title: str
    cause: Cause | None  # None for one that may suit any
    is_own: bool  # the user's
    action: str
    advice: list[str] = field(default_factory=list)
    blocks: list[tuple[str | None, str]] = field(default_factory=list)  # each with its platform

    @property
    def text(self) -> str:
        """What is searched. A runbook's title is all that says what a section named "Fix" is about."""
        subject = [self.title] if self.is_own else []
        return " ".join([*subject, *self.advice, self.action]).replace(SERVICE, "the service")

    def commands(self, platform: Platform) -> list[str]:
        return [
            each for only_on, code in self.blocks if only_on in (None, platform) for each in _commands(code)
        ]


def _commands(code: str) -> list[str]:
    code = re.sub(r" *\\\n *", " ", code).strip()
    if _SPANS_LINES.search(code):
        return [code.removeprefix("$ ")]
    lines = [line.strip() for line in code.splitlines()]
    typed = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]  # the rest is output
    return [line for line in typed or lines if line and not line.startswith("#")]


def _is_for_a_shell(labels: list[str], code: str) -> bool:
    """A block without a language may as well hold a sample of the log."""
    if labels:
        return labels[0] in _SHELLS
    return all(re.match(r"[a-z./][a-z0-9_./-]*(?: |$)|[A-Z_]+=", command) for command in _commands(code))


def read_runbooks(folder: Path) -> list[RunbookRemedy]:
    files = [file for file in visible_files(folder) if file.suffix.lower() in (".md", ".markdown")]
    if not files:
        raise CannotTriage(f"{folder} holds no runbook: none of its files ends in .md")
    return [remedy for file in files for remedy in _remedies_in(file, folder)]


def _remedies_in(file: Path, folder: Path) -> list[RunbookRemedy]:
    text, cause = file.read_text(encoding="utf-8-sig", errors="replace"), parse_cause(file.stem)
    if "\0" in text:
        raise CannotTriage(f"the runbook {file} is binary, or is not UTF-8")
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        if (named := _CAUSE.search(front[1])) and not (cause := parse_cause(named[1])):
            raise CannotTriage(f"{file} names the cause {named[1]!r}. Choose from: {', '.join(Cause)}")
    name = file.relative_to(folder).as_posix()
    sections = list(
        _sections(masked(text), RunbookRemedy(name, file.stem, cause, folder != SHIPPED, file.stem))
    )
    # A section without commands, such as "Symptoms", speaks for those that follow it.
    remedies, context = [], list[str]()
    for section in sections:
        if section.blocks:
            section.advice[:0] = context
            remedies.append(section)
        else:
            context += section.advice
    sections[-1].advice = sections[-1].advice if remedies else context
    return remedies or sections[-1:]


def _sections(text: str, section: RunbookRemedy) -> Iterator[RunbookRemedy]:
    tokens = MarkdownIt().parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        labels = token.info.lower().split()
        if before and before.type == "heading_open":
            yield section
            title = token.content if before.tag == "h1" else section.title
            section = RunbookRemedy(section.runbook, title, section.cause, section.is_own, token.content)
        elif token.type == "fence" and _is_for_a_shell(labels, token.content):
            platform = next((label for label in labels if label in get_args(Platform)), None)
            section.blocks.append((platform, token.content))
        elif token.content:
            section.advice.append(" ".join(token.content.split()))
    yield section
