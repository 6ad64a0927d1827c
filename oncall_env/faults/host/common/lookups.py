"""How the expert finds the values that no log gives: a credential, the resolver, the time server."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.provision.company_servers import Source, source_of
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.secret_store import MANIFEST, variable_for


class Secret(NamedTuple):
    value: str
    path: str


def read_secret(survey: Survey, server: str) -> Play[Secret]:
    """Find the credential in force for `postgres`, `redis` or a backend's name, however the host keeps it."""
    store = find(r"credentials in force are in (\S+)\.", (yield from read_notes(survey)))
    listing = yield from run(f"ls -l {store}")
    if env_files := re.findall(r" (\S+\.env)$", listing, re.MULTILINE):
        path, variable = f"{store}/{env_files[0]}", variable_for(server)
        return Secret(find(rf"^{variable}_[A-Z]+=(\w+)", (yield from run(f"grep {variable} {path}"))), path)
    name = find(rf" ({server}_[a-z]+)\b", listing)
    if listing.count(f" {MANIFEST}\n"):
        name += "." + find(r"(v\d+)\s+active", (yield from run(f"grep {name} {store}/{MANIFEST}")))
    return Secret(find(r"(\w+)", (yield from run(f"cat {store}/{name}"))), f"{store}/{name}")


class CompanyServer(NamedTuple):
    """The patterns that find it in each place."""

    in_notes: str
    in_lease: str
    in_cloud_init: str
    setting: str


RESOLVER = CompanyServer(
    r"The resolver is (\S+),", r"domain-name-servers (\S+);", r"  nameservers: \[(\S+)\]", "nameserver "
)
TIME_SERVER = CompanyServer(
    r"time comes from (\S+)\.", r"ntp-servers (\S+);", r"  servers: \[(\S+)\]", "NTP="
)


def find_server(survey: Survey, server: CompanyServer, path: str, wrong: str) -> Play[str]:
    """Look in the notes, then in what set the host up, and then in the history of the file that is wrong."""
    if found := re.search(server.in_notes, (yield from read_notes(survey))):
        return found[1]
    given = yield from run("grep -rshE 'servers|expire' /var/lib/dhcp /etc/cloud")
    leases = re.findall(rf"(?s){server.in_lease}.*?expire \d (\S+)", given)
    if leases or (found := re.search(server.in_cloud_init, given)):
        return found[1] if found else str(max(leases, key=lambda lease: lease[1])[0])
    history = yield from run(f"git -C /etc log -p -n 1 -S {wrong} -- {path}")
    return find(rf"^-{server.setting}(\S+)", history)


def findable(host: Host, draw: Draw, age: int | None = None) -> AbstractContextManager[None]:
    """For an edit of the resolver or the time server. Git has it, if nothing else says what was right."""
    traces = [Trace.ALONE, Trace.BUNDLED, *[Trace.UNRECORDED] * (source_of(host) is not Source.HISTORY)]
    is_needed = age is not None or source_of(host) is Source.HISTORY
    return recorded(host, age=age, trace=draw.choice(traces)) if is_needed else nullcontext()
