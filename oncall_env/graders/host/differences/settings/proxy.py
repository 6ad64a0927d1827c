"""What the settings of every proxy have in common: a limit may be raised, and must stay a limit."""

from abc import abstractmethod
from typing import Any

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings import limits
from oncall_env.graders.host.differences.settings.source import Ruling, Source
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.programs.proxy_limits import Limit

_USUAL = {Limit.WORKER_CONNECTIONS: 1024}  # which is no excess, however light the load


class ProxySource(Source):
    def __init__(self, proxy: Proxy) -> None:
        self.name, self.unit, self.folders = f"{proxy.name}'s config", proxy.service.unit, (proxy.folder,)
        self._proxy = proxy

    @abstractmethod
    def line_of(self, key: str, value: str) -> str:
        """As the config has it."""

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        lines = ["" if value is None else self.line_of(key, value) for value in (old, new)]
        for limit, spelling in self._proxy.limits.items():
            was, now = map(spelling.value_in, lines)
            if was == now:
                continue
            healthy = self._proxy.limit(comparison.before, limit)
            if now is None:
                if healthy and not self._proxy.limit(comparison.now, limit):
                    return Ruling(Standing.COLLATERAL)
            elif excess := limits.excess(
                now, limit.needed(comparison.now.site), healthy or 0, _USUAL.get(limit, 0)
            ):
                return excess
            elif not is_struck and now < (was or limit.needed(comparison.now.site)):
                return Ruling(Standing.COLLATERAL)
        return super().rule(comparison, key, old, new, is_struck)
