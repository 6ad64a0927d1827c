"""renice. The new priority shows in ps and top, though it takes no CPU time from anyone."""

import re

from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.processes.selection import numbers, user_names
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Verb

_PRIORITY = re.compile(r"[+-]?[0-9]{1,9}")


@command("renice", None)
def renice(run: Invocation) -> None:
    host, words = run.host, run.call.argv
    # The priority comes first, and may look like an option.
    words = words[1:] if words[:1] in (["-n"], ["--priority"]) else words
    if words[:1] == ["--help"]:
        run.print("Usage: renice [-n] <priority> [-p|--pid] <pid>... | -u|--user <user>...")
        return
    options = parse("p|pid u|user", words[1:])
    if not options.operands:
        raise UsageError("not enough arguments\nTry 'renice --help' for more information.")
    if not _PRIORITY.fullmatch(words[0]):
        raise UsageError(f"invalid priority '{words[0]}'")
    nice = max(-20, min(19, int(words[0])))
    for word in options.operands:
        if "u" in options:
            users = user_names(host, [word], "unknown user {}")
            targets = [process for process in host.processes if process.user in users]
            subject = f"{host.accounts.uid(min(users)) if users else word} (user ID)"
        else:
            pids = numbers([word], "bad process ID value: {}")
            targets, subject = [p for p in host.processes if p.pid in pids], f"{word} (process ID)"
        if not targets:
            run.fail(f"failed to get priority for {subject}: No such process")
        elif run.call.user.uid and any(p.user != run.call.user.name or nice < p.nice for p in targets):
            run.fail(f"failed to set priority for {subject}: Permission denied")
        else:
            for process in targets:
                host.processes.update(process.pid, nice=nice)
                host.changes.record(Verb.CONFIGURE, f"the priority of {process.comm}", process.pid)
            run.print(f"{subject} old priority {min(p.nice for p in targets)}, new priority {nice}")
