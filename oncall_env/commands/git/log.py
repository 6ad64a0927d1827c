"""git log, show and diff"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from oncall_env.commands.git import patches, pretty
from oncall_env.commands.git.patches import FileDiff, diffs_of
from oncall_env.commands.git.session import Fatal, Git, ambiguous, ends_of
from oncall_env.commands.options import UsageError
from oncall_env.host.git.objects import Commit

SHOW_OPTIONS = f"{patches.OPTIONS} {pretty.OPTIONS}"
LOG_OPTIONS = (
    f"{SHOW_OPTIONS} n|max-count= skip= since|after= until|before= S= G= grep= author= i|regexp-ignore-case "
    "E|extended-regexp reverse graph all follow no-merges first-parent"
)
DIFF_OPTIONS = f"{patches.OPTIONS} cached|staged quiet exit-code R"


def with_counts(argv: Sequence[str]) -> list[str]:
    """`-3` stands for `-n3`."""
    return [f"-n{word[1:]}" if re.fullmatch(r"-\d+", word) else word for word in argv]


def log(git: Git) -> None:
    revisions, paths = git.revisions_and_paths()
    skipped, count = git.options.integer("skip", 0), git.options.integer("n", -1)
    found = list(islice(_matching(git, in_range(git, revisions), paths), max(0, min(skipped, 10**6)), None))
    found = found[:count] if count >= 0 else found
    _print(git, found[::-1] if "reverse" in git.options else found, patch_by_default=False)


def in_range(git: Git, revisions: list[str]) -> list[Commit]:
    """Newest first."""
    commits, excluded = dict[Commit, None](), set[Commit]()
    for revision in revisions or ["HEAD"]:
        *older, newer = map(git.revision, ends_of(revision))
        commits |= dict.fromkeys(newer.ancestry())
        excluded.update(*(each.ancestry() for each in older))
    return sorted((each for each in commits if each not in excluded), key=lambda each: -each.time)


def _matching(git: Git, commits: list[Commit], paths: list[str]) -> Iterator[tuple[Commit, list[FileDiff]]]:
    options, now = git.options, git.run.host.clock.now
    since = pretty.moment(options.value("since"), now) if "since" in options else 0
    until = pretty.moment(options.value("until"), now) if "until" in options else float("inf")
    in_message, in_author, in_lines = (_search(git, key) for key in ("grep", "author", "G"))
    for commit in commits:
        if since <= commit.time <= until and in_message(commit.message) and in_author(str(commit.author)):
            diffs = diffs_of(git, commit.earlier_files, commit.files, paths)
            if word := options.value("S").encode(errors="replace"):
                diffs = [
                    each for each in diffs if each.before.data.count(word) != each.after.data.count(word)
                ]
            if "G" in options:
                diffs = [each for each in diffs if any(map(in_lines, each.changed_lines))]
            if diffs or not (paths or word or "G" in options):
                yield commit, diffs


def _search(git: Git, key: str) -> Callable[[str], bool]:
    """Of a regular expression it knows alternatives, `.` and `.*`, none of which can take long."""
    is_extended = key == "G" or "E" in git.options
    patterns = [
        each for value in git.options.values(key) for each in value.split("|" if is_extended else "\\|")
    ]
    if any(
        re.search(r"[][^$\\]|(?<!\.)\*" + "|[()+?{]" * is_extended, each.replace("\\.", ""))
        for each in patterns
    ):
        raise UsageError("unsupported regular expression: only text, alternatives, '.' and '.*' work")
    flags = re.IGNORECASE if "i" in git.options else re.NOFLAG
    alternatives = [
        [
            re.compile(re.sub(r"[()+?{|]", r"\\\g<0>", part), flags)
            for part in each.split(".*")
            if not part.endswith("\\")
        ]
        for each in patterns
    ]

    def has_in_order(parts: list[re.Pattern[str]], text: str) -> bool:
        position = 0
        for part in parts:
            git.run.spend(effort=1 + len(text) * len(part.pattern) // 256)
            if not (match := part.search(text, position)):
                return False
            position = match.end()
        return True

    return lambda text: not patterns or any(has_in_order(parts, text) for parts in alternatives)


def _print(git: Git, entries: Iterable[tuple[Commit, list[FileDiff]]], *, patch_by_default: bool) -> None:
    layout = pretty.Layout(git)
    is_spaced = layout.name not in ("", "oneline") or not layout.ends_lines
    for number, (commit, diffs) in enumerate(entries):
        text, changes = layout.of(commit), patches.render(git, diffs, patch_by_default=patch_by_default)
        if layout.name or (layout.template and (layout.ends_lines or changes)):
            text += "\n"
        if changes and layout.name != "oneline" and (layout.name or layout.template):
            text += "---\n" if patches.has_stat_and_patch(git) else "\n" * layout.ends_lines
        text += changes
        gap = "\n" * (is_spaced and number > 0)
        if "graph" in git.options:
            text, gap = (
                "* " + re.sub(r"\n(?=[\s\S])", "\n| " if commit.parent else "\n  ", text),
                gap and "| \n",
            )
        git.run.write(gap + text)


def show(git: Git) -> None:
    if any(":" in operand for operand in git.run.operands):
        for operand in git.run.operands:
            _show_file(git, operand)
        return
    revisions, paths = git.revisions_and_paths()
    ranged = any(".." in each for each in revisions)
    commits = in_range(git, revisions) if ranged else map(git.revision, revisions or ["HEAD"])
    entries = ((each, diffs_of(git, each.earlier_files, each.files, paths)) for each in commits)
    _print(git, (entry for entry in entries if entry[1] or not paths), patch_by_default=True)


def _show_file(git: Git, operand: str) -> None:
    revision, colon, name = operand.partition(":")
    if not colon:
        raise UsageError("files and commits cannot be shown together")
    commit = git.find(revision)
    if revision and not commit:
        raise Fatal(f"invalid object name '{revision}'.")
    files = commit.files if commit else git.repository.staged
    path = git.from_top(name) if name.startswith(("./", "../")) else name.rstrip("/")
    folder = f"{path}/" if path else ""
    below = [each[len(folder) :] for each in sorted(files) if each.startswith(folder)]
    if path in files:
        git.run.write(files[path].data.decode(errors="replace"))
    elif below:
        entries = dict.fromkeys("".join(each.partition("/")[:2]) for each in below)
        git.run.write(f"tree {operand}\n\n" + "".join(f"{entry}\n" for entry in entries))
    elif not git.checkout.is_bare and git.run.host.fs.find(f"{git.top}/{path}" if name[0] != "/" else name):
        raise Fatal(f"path '{name}' exists on disk, but not in '{revision}'")
    else:
        raise Fatal(f"path '{name}' does not exist in '{revision}'")


def diff(git: Git) -> None:
    revisions, paths = git.revisions_and_paths()
    sides = [git.revision(end).files for revision in revisions for end in ends_of(revision)]
    if sides[2:]:
        raise ambiguous(revisions[-1])
    if len(sides) < 2 and "cached" in git.options:
        sides = [*(sides or [git.head.files]), git.repository.staged]
    elif len(sides) < 2:
        sides = [*(sides or [git.repository.staged]), git.tracked]
    old, new = sides[::-1] if "R" in git.options else sides
    diffs = diffs_of(git, old, new, paths)
    if "quiet" not in git.options:
        git.run.write(patches.render(git, diffs, patch_by_default=True))
    git.run.exit_code = int(bool(diffs and git.options.last_of("quiet", "exit-code")))
