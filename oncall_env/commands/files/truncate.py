"""truncate and fallocate"""

from oncall_env.commands.human import parse_size
from oncall_env.commands.options import UsageError, curly
from oncall_env.commands.registry import Invocation, command


@command("truncate", "s|size= c|no-create r|reference=", as_caller=True)
def truncate(run: Invocation) -> None:
    fs, options = run.host.fs, run.options
    if "s" not in options and "r" not in options:
        raise UsageError("you must specify either '--size' or '--reference'")
    text = options.value("s", "+0")
    change = text[:1] if text[:1] in ("+", "-", "<", ">") else ""
    if (amount := parse_size(text.removeprefix(change))) is None:
        raise UsageError(f"Invalid number: {curly(text)}")
    reference = fs.find(run.path(options.value("r")))
    if "r" in options and not reference:
        raise UsageError(f"cannot stat '{options.value('r')}': No such file or directory")
    run.require_operands("file operand")
    for operand in run.operands:
        path = run.path(operand)
        if "c" in options and not fs.find(path):
            continue
        with run.attempt(f"cannot open '{operand}' for writing"):
            node = fs.open_for_writing(path)[1]
            old = (reference or node).size
            sizes = {"+": old + amount, "-": old - amount, "<": min(old, amount), ">": max(old, amount)}
            fs.truncate(path, max(0, sizes.get(change, amount)))


@command("fallocate", "l|length=", as_caller=True)
def fallocate(run: Invocation) -> None:
    fs = run.host.fs
    if "l" not in run.options:
        raise UsageError("no length argument specified")
    if not (length := parse_size(run.options.value("l"))):
        raise UsageError("invalid length value specified")
    if len(run.operands) != 1:
        raise UsageError("unexpected number of arguments" if run.operands else "no filename specified")
    path = run.path(run.operands[0])
    with run.attempt(f"cannot open {run.operands[0]}"):
        missing = length - fs.open_for_writing(path)[1].size
        with run.attempt("fallocate failed"):
            fs.append(path, b"\0" * (missing > 0), size=missing)
