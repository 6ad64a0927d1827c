"""nstat, and what `netstat -s` prints: the protocols' counters."""

from oncall_env.commands.registry import Invocation, command
from oncall_env.common.globs import matches_glob
from oncall_env.host.procfs.network_files import counters

_SETTINGS = ("Forwarding", "DefaultTTL", "RtoAlgorithm", "RtoMin", "RtoMax", "MaxConn", "CurrEstab")
_SENTENCES = {
    "Ip": {
        "Forwarding": "Forwarding: {}",
        "InReceives": "{} total packets received",
        "ForwDatagrams": "{} forwarded",
        "InDiscards": "{} incoming packets discarded",
        "InDelivers": "{} incoming packets delivered",
        "OutRequests": "{} requests sent out",
    },
    "Tcp": {
        "ActiveOpens": "{} active connection openings",
        "PassiveOpens": "{} passive connection openings",
        "AttemptFails": "{} failed connection attempts",
        "EstabResets": "{} connection resets received",
        "CurrEstab": "{} connections established",
        "InSegs": "{} segments received",
        "OutSegs": "{} segments sent out",
        "RetransSegs": "{} segments retransmitted",
        "InErrs": "{} bad segments received",
        "OutRsts": "{} resets sent",
    },
    "Udp": {
        "InDatagrams": "{} packets received",
        "NoPorts": "{} packets to unknown port received",
        "InErrors": "{} packet receive errors",
        "OutDatagrams": "{} packets sent",
        "RcvbufErrors": "{} receive buffer errors",
        "SndbufErrors": "{} send buffer errors",
    },
    "TcpExt": {
        "TW": "{} TCP sockets finished time wait in fast timer",
        "DelayedACKs": "{} delayed acks sent",
        "TCPTimeouts": "TCPTimeouts: {}",
        "TCPSynRetrans": "TCPSynRetrans: {}",
    },
}


def print_statistics(run: Invocation, prefixes: tuple[str, ...]) -> None:
    """Of the protocols whose names start so."""
    for protocol, values in counters(run.host).items():
        if protocol.startswith(prefixes):
            run.print(f"{protocol}:")
            for name, sentence in _SENTENCES[protocol].items():
                run.print(f"    {sentence.format(values[name])}")


@command("nstat", "a|ignore s|noupdate z|zeros", reports=True)
def nstat(run: Invocation) -> None:
    """It keeps no history, so every call counts from the boot."""
    run.print("#kernel")
    patterns = [pattern.lower() for pattern in run.operands] or ["*"]
    for protocol, values in counters(run.host).items():
        for name, value in values.items():
            wanted = any(matches_glob(f"{protocol}{name}".lower(), pattern) for pattern in patterns)
            if wanted and name not in _SETTINGS and (value or "z" in run.options):
                run.print(f"{protocol + name:32}{value:<16}   0.0")
