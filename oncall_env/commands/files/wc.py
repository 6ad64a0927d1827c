"""wc"""

from oncall_env.commands.registry import Invocation, command
from oncall_env.shell.pipe_payloads import Contents

_PIPE_WIDTH = 7


@command("wc", "l|lines w|words m|chars c|bytes L|max-line-length", as_caller=True)
def wc(run: Invocation) -> None:
    wanted = [flag for flag in "lwmcL" if flag in run.options] or ["l", "w", "c"]
    rows: list[tuple[list[int], str]] = []
    total_size = 0
    for name in run.operands or ["-"]:
        with run.attempt(name):
            contents = run.read(name)
            total_size += contents.size
            rows.append(([_count(flag, contents) for flag in wanted], name if run.operands else ""))
    if len(run.operands) > 1:
        columns = [[0, *(counts[index] for counts, _ in rows)] for index in range(len(wanted))]
        rows.append(([(max if f == "L" else sum)(c) for f, c in zip(wanted, columns, strict=True)], "total"))
    width = len(str(total_size))
    if (not run.operands or "-" in run.operands) and not run.caller.payloads.is_redirected("wc"):
        width = max(width, _PIPE_WIDTH)
    if len(wanted) == 1 and len(run.operands) <= 1:
        width = 1
    for counts, name in rows:
        run.print(" ".join([*(f"{count:{width}}" for count in counts), *filter(None, [name])]))


def _count(flag: str, contents: Contents) -> int:
    data, size = contents
    if flag in "lw":  # of a large file's sample, as every other filter sees it
        return data.count(b"\n") if flag == "l" else len(data.split())
    if flag == "c":
        return size
    text = data.decode(errors="replace")
    if flag == "m":
        return len(text) + size - len(data)
    return max(len(line.expandtabs()) for line in text.split("\n"))
