"""tee"""

from oncall_env.commands.registry import Invocation, command


@command("tee", "a|append i|ignore-interrupts p", as_caller=True)
def tee(run: Invocation) -> None:
    fs, contents = run.host.fs, run.read("-")
    text = run.caller.payloads.send(contents)
    run.write(text)
    for operand in run.operands:
        if operand in ("/dev/stdout", "/dev/stderr"):
            (run.stdout if operand == "/dev/stdout" else run.stderr).append(text)
            continue
        with run.attempt(operand):
            (fs.append if "a" in run.options else fs.write)(
                run.path(operand), contents.data, size=contents.size
            )
