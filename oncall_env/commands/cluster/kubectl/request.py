"""One run of a verb: its options, and its connection to the cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from oncall_env.cluster.workstation import EFFORT_PER_POD, Workstation
from oncall_env.cluster.world import Cluster
from oncall_env.commands.cluster.kubectl import kubeconfig, quantities
from oncall_env.commands.cluster.kubectl.errors import Interrupted, KubectlError, error
from oncall_env.commands.cluster.kubectl.kubeconfig import Context, Kubeconfig
from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.units import HOUR

API_PORT = 6443
_LONGEST_WAIT = HOUR

# Options that several verbs take
SELECTING = "selector|l= filename|f="
CHANGING = "dry-run=? output|o="


class Request:
    def __init__(
        self, run: Invocation, station: Workstation, options: Options, declined: set[str], command: list[str]
    ) -> None:
        self.run = run
        self.station = station
        self.options = options
        self.declined = declined  # the switches that were given as --name=false
        self.command = command  # what follows `--`

    @property
    def operands(self) -> list[str]:
        return self.options.operands

    def imply(self, option: str, value: str = "") -> None:
        """Carry on as if an option had been given, unless it was."""
        self.options = Options([(option, value), *self.options.given], self.operands)

    @cached_property
    def config(self) -> Kubeconfig:
        return kubeconfig.read(self.run, self.options)

    @cached_property
    def context(self) -> Context:
        name = self.options.value("context") or self.config.current
        if name and name not in self.config.contexts:
            raise error(f'context "{name}" does not exist')
        return self.config.contexts.get(name, Context())

    @property
    def namespace(self) -> str:
        return self.options.value("namespace") or self.context.namespace or "default"

    @property
    def server(self) -> str:
        known = self.config.servers.get(self.context.cluster)
        return self.options.value("server") or known or "http://localhost:8080"

    @cached_property
    def cluster(self) -> Cluster:
        """Connects when it is first used. A dry run works on a copy."""
        self.connect()
        return self.station.cluster.fork() if self.dry_run_note else self.station.cluster

    def connect(self) -> None:
        """Raises Failure where the API server cannot be reached."""
        station, place = self.station, self.server.rpartition("//")[2].rstrip("/")
        host, _, port = place.partition(":")
        is_known = host == station.api_name and station.has_dns
        if not (is_known or host == "localhost" or host[:1].isdigit()):
            raise KubectlError(f"Unable to connect to the server: dial tcp: lookup {host}: no such host")
        if not (is_known or host == station.api_address) or port != str(API_PORT):
            raise KubectlError(
                f"The connection to the server {place} was refused - did you specify the right host or port?"
            )

    @property
    def dry_run_note(self) -> str:
        notes = {"none": "", "client": " (dry run)", "": " (dry run)", "server": " (server dry run)"}
        mode = self.options.value("dry-run", "none")
        if mode not in notes:
            raise error(f'Invalid dry-run value ({mode}). Must be "none", "server", or "client".')
        return notes[mode]

    def seconds(self, option: str, default: int) -> int:
        try:
            return quantities.seconds(self.options.value(option)) if option in self.options else default
        except ValueError as problem:
            given = self.options.value(option)
            raise UsageError(f'invalid argument "{given}" for "--{option}" flag: {problem}') from None

    def report(self, text: str) -> None:
        """Print what the cluster has shown, which can be evidence."""
        self.run.write(text)
        if not self.dry_run_note:
            self.run.sources.append(text)

    def end_stream(self, option: str) -> None:
        """The real one would go on until it is interrupted, which nobody here can do."""
        if option in self.options:
            self.run.warn(f"Warning: --{option} ends at once without a terminal; sleep and ask again")

    def complain(self, failure: KubectlError) -> None:
        self.run.warn(str(failure))
        self.run.exit_code = 1

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """A failure with one object does not spare the next."""
        self.run.spend(effort=EFFORT_PER_POD * self.station.cluster.pod_count)
        try:
            yield
        except KubectlError as failure:
            self.complain(failure)

    def moments(self, seconds: int) -> Iterator[None]:
        """Now, and then each time that the cluster may have changed while so many seconds pass."""
        cluster = self.cluster
        end = cluster.now + min(seconds, _LONGEST_WAIT)
        yield
        while cluster.now < end:
            if self.run.call.deadline is not None and cluster.now >= self.run.call.deadline:
                raise Interrupted
            self.run.wait(min(cluster.due, end) - cluster.now)
            cluster = self.station.cluster
            yield


class Verb(NamedTuple):
    body: Callable[[Request], None]
    spec: str  # its options, each with its long name first
    operands: str
    summary: str
