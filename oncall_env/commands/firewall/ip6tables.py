"""ip6tables, on a host that has no IPv6 and so no rules for it."""

from oncall_env.commands.firewall.iptables import lacks_root
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.firewall import CHAINS, NO_SUCH_CHAIN

_COLUMNS = "target     prot opt source               destination         "
_VERBOSE_COLUMNS = " pkts bytes target     prot opt in     out     source               destination         "


@command(
    "ip6tables", "L|list S|list-rules n|numeric v|verbose line-numbers", directory="/usr/sbin", usage_status=2
)
def ip6tables(run: Invocation) -> None:
    options, chains = run.options, run.operands[:1] or CHAINS
    if not options.last_of("L", "S"):
        raise UsageError("no command specified")
    if chains[0] not in CHAINS:
        run.fail(NO_SUCH_CHAIN)
    elif lacks_root(run):
        return
    elif "S" in options:
        run.stdout += [f"-P {chain} ACCEPT{' -c 0 0' * ('v' in options)}\n" for chain in chains]
    else:
        counted = " 0 packets, 0 bytes" * ("v" in options)
        columns = "num  " * ("line-numbers" in options) + (_VERBOSE_COLUMNS if counted else _COLUMNS)
        run.write("\n".join(f"Chain {chain} (policy ACCEPT{counted})\n{columns}\n" for chain in chains))


@command("ip6tables-save", "c|counters", directory="/usr/sbin")
def ip6tables_save(run: Invocation) -> None:
    """It prints nothing for tables that have never held a rule."""
    lacks_root(run)
