"""iptables. Only the built-in chains of the table `filter` hold rules."""

import re
from collections.abc import Callable

from oncall_env.commands.firewall import listing
from oncall_env.commands.options import HelpWanted, UsageError, describe, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.change_log import Change, Verb
from oncall_env.host.firewall import (
    ACCEPT,
    CHAINS,
    DROP,
    MOST_RULES,
    NO_SUCH_CHAIN,
    RULE_OPTIONS,
    Firewall,
    Rule,
    parse_rule,
)

VERSION = "v1.8.9 (nf_tables)"
_CHANGE_TARGET = "the firewall"
_OPTIONS = (
    "A|append C|check D|delete I|insert R|replace L|list S|list-rules F|flush P|policy "
    "t|table= n|numeric v|verbose x|exact line-numbers|line-number|line w|wait 4|ipv4 V|version"
)


class _Refused(Exception):
    """The command is well formed, but the kernel turns it down."""


def install(run: Invocation, firewall: Firewall) -> None:
    host = run.host
    if len(firewall.rules) != len(host.firewall.rules) or firewall.saved() != host.firewall.saved():
        host.changes.record(Verb.CONFIGURE, _CHANGE_TARGET)
        host.firewall = firewall


def is_as_found(run: Invocation) -> bool:
    """Rules that the operator may have written are no evidence."""
    return Change(Verb.CONFIGURE, _CHANGE_TARGET) not in run.host.changes.entries


def lacks_root(run: Invocation) -> bool:
    if run.call.user.uid:
        problem = "Could not fetch rule set generation id: Permission denied (you must be root)"
        run.warn(f"{run.call.name} {VERSION}: {problem}")
        run.exit_code = 4
    return bool(run.call.user.uid)


def _apart(argv: list[str]) -> tuple[list[str], list[str]]:
    """The words about the command, and those that describe a rule."""
    own: list[str] = []
    rule: list[str] = []
    words = iter(argv)
    for word in words:
        name, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        if name in RULE_OPTIONS:
            given = value if equals else next(words, None)
            rule += [name] if given is None else [name, given]
        else:
            (rule if word == "!" else own).append(word)
    return own, rule


@command("iptables", None, directory="/usr/sbin", usage_status=2)
def iptables(run: Invocation) -> None:
    own, rule = _apart(run.call.argv)
    own = ["--help" if word == "-h" else word for word in own]
    try:
        _check_modules(rule)
        run.options = parse(_OPTIONS, own)
        if "V" in run.options:
            run.print(f"iptables {VERSION}")
        elif not lacks_root(run):
            _carry_out(run, rule)
    except HelpWanted:
        run.print(f"iptables {VERSION}\n\nUsage: iptables COMMAND [chain] [rulenum] [rule]\n\nOptions:")
        run.print(f"{describe(_OPTIONS)}\nIn a rule:\n  {' '.join(RULE_OPTIONS)}")
    except _Refused as refusal:
        run.fail(str(refusal))
    except ValueError as error:
        run.warn(f"iptables {VERSION}: {error}\nTry `iptables -h' or 'iptables --help' for more information.")
        run.exit_code = 2


def _check_modules(rule: list[str]) -> None:
    """A module that we lack is a better thing to name than the first of its options."""
    for place in (place for place, word in enumerate(rule) if word == "-m"):
        parse_rule("INPUT", rule[place : place + 2])


def _command(run: Invocation, rule: list[str]) -> tuple[str, str, str, str]:
    """The verb's letter, the table, the chain and what follows it, once they are seen to go together."""
    verbs = [verb for verb in "ACDIRLSFP" if verb in run.options]
    if len(verbs) != 1:
        raise ValueError("Cannot use -{} with -{}".format(*verbs) if verbs else "no command specified")
    verb, table = verbs[0], run.options.value("t", "filter")
    chain, argument, extra = [*run.operands, "", "", ""][:3]
    if table not in listing.TABLES:
        raise ValueError(f"table '{table}' does not exist")
    if table != "filter" and verb not in "LSF":
        raise UsageError(f"unsupported: changing the table '{table}'")
    if extra or (argument and verb in "ACF") or (rule and verb in "LSFP"):
        raise ValueError(f"Bad argument `{extra or argument or rule[0]}'")
    if not chain and verb not in "LSF":
        raise ValueError(f'option "-{verb}" requires an argument')
    if chain and chain not in listing.TABLES[table]:
        raise _Refused(NO_SUCH_CHAIN)
    return verb, table, chain, argument


def _carry_out(run: Invocation, rule: list[str]) -> None:
    verb, table, chain, argument = _command(run, rule)
    if verb in "LS":
        run.reports = is_as_found(run)
        listing.show(run, table, chain, _number(argument) if argument else 0)
    elif verb == "P":
        if argument not in (ACCEPT, DROP):
            raise _Refused("Bad policy name. Run `dmesg' for more information.")
        install(run, Firewall(run.host.firewall.rules, {**run.host.firewall.policies, chain: argument}))
    elif verb in "AI" and len(run.host.firewall.rules) >= MOST_RULES:
        raise UsageError(f"unsupported: more than {MOST_RULES} rules")
    elif table == "filter":
        for name in [chain] if chain else CHAINS:
            rules = run.host.firewall.chain(name)
            _edit(verb, rules, argument, lambda: parse_rule(chain, rule), has_rule=bool(rule))
            install(run, run.host.firewall.with_chain(name, rules))


def _number(word: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", word):
        raise ValueError(f"Invalid rule number `{word}'")
    return int(word)


def _edit(verb: str, rules: list[Rule], argument: str, rule: Callable[[], Rule], *, has_rule: bool) -> None:
    if verb == "R" and not argument:
        raise ValueError("-R requires a rule number")
    if verb == "D" and argument and has_rule:
        raise ValueError("Illegal option with this command")
    place = _number(argument) - 1 if argument else 0
    if argument and place >= len(rules) + (verb == "I"):
        action = {"I": "insertion", "D": "deletion", "R": "replacement"}[verb]
        raise _Refused(f"Index of {action} too big.")
    if verb == "F":
        rules.clear()
    elif verb in "AI":
        rules.insert(place if verb == "I" else len(rules), rule())
    elif argument:
        rules[place : place + 1] = [rule()] if verb == "R" else []
    elif rule() not in rules:
        raise _Refused("Bad rule (does a matching rule exist in that chain?).")
    elif verb == "D":
        rules.remove(rule())
