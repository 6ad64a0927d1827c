"""What the settings of every proxy have in common: a limit may be raised, and must stay a limit."""

from abc import abstractmethod
from typing import Any

from oncall_env.common.units import GB, MINUTE
from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings.source import Ruling, Source
from oncall_env.host.programs.proxy import Proxy
from oncall_env.host.programs.proxy_limits import Limit

_HIGHEST = {Limit.BODY_SIZE: GB, Limit.READ_TIMEOUT: 1000 * 10 * MINUTE}
_MOST_CONNECTIONS = 65_536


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
            if now is None:
                earlier, left = (
                    self._proxy.limit(host, limit) for host in (comparison.before, comparison.now)
                )
                is_sound = bool(left or not earlier)
            else:
                is_sound = (1 if is_struck else was or 1) <= now <= _HIGHEST.get(limit, _MOST_CONNECTIONS)
            if not is_sound:
                return Ruling(Standing.COLLATERAL)
        return super().rule(comparison, key, old, new, is_struck)
