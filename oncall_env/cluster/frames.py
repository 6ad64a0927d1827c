"""A cluster's past, as a row of frames. A frame's flow is worked out when it is first read."""

from __future__ import annotations

from oncall_env.cluster.flow import Flow, solve
from oncall_env.cluster.state import ClusterState
from oncall_env.cluster.traces import Trace, request_at


class Frame:
    """How things stood from `state.now` until the next frame. Forks share their past frames."""

    def __init__(self, state: ClusterState, previous: Frame | None, by_itself: bool) -> None:
        self.state = state
        self.previous = previous
        self._traces: dict[int, Trace] = {}  # those that have been read, by their second
        self._by_itself = by_itself  # only time has passed since the previous frame
        self._flow: Flow | None = None

    @property
    def flow(self) -> Flow:
        """Each flow starts from the one before, so any that are still unknown are solved in order."""
        unknown: list[Frame] = []
        frame: Frame | None = self
        while frame and not frame._flow:
            unknown.append(frame)
            frame = frame.previous
        flow = frame._flow if frame else None
        for frame in reversed(unknown):
            flow = frame._flow = flow if frame._serves_as_before() else solve(frame.state, flow)
        assert flow
        return flow

    def trace_at(self, second: int) -> Trace:
        """The request that was sampled in this second."""
        if second not in self._traces:
            self._traces[second] = request_at(self.state, self.flow, second)
        return self._traces[second]

    def _serves_as_before(self) -> bool:
        """As it does while a pod that never gets ready goes round its crash loop."""
        if not (self.previous and self._by_itself):
            return False
        now, then = self.state, self.previous.state
        moved = [name for name, pods in now.pods.items() if pods is not then.pods.get(name)]
        return (
            all(now.ready_pods(name) == then.ready_pods(name) for name in moved)
            and (now.nodes, now.certificates) == (then.nodes, then.certificates)
            and not any(then.now < cert.expires <= now.now for cert in now.certificates.values())
            and not any(c.used(then.now) < c.used(now.now) == c.capacity for c in now.claims.values())
        )
