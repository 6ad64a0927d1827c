"""The network, as a command sees it from where it runs.

curl, wget, nc, nslookup, openssl, psql and redis-cli are each written once, against `interface.Network`.
`host`, `workstation` and `pod` implement it.
"""

from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.in_pod.container import Container
from oncall_env.commands.network.host import HostNetwork
from oncall_env.commands.network.interface import Network
from oncall_env.commands.network.pod import PodNetwork
from oncall_env.commands.network.workstation import WorkstationNetwork
from oncall_env.host.machine import Host


def network_of(host: Host) -> Network:
    """What a command that runs on `host` can reach."""
    if isinstance(host, Container):
        return PodNetwork(host)
    return WorkstationNetwork(host) if isinstance(host, Workstation) else HostNetwork(host)
