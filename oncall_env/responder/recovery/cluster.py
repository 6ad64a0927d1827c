"""A cluster's health, from Prometheus. Alertmanager is not asked, since a silence would hide an alert."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from oncall_env.responder.recovery.sight import (
    HOLDING_MINUTES,
    HORIZON_HOURS,
    SETTLING_MINUTES,
    CannotTell,
    Run,
    Sight,
)


class _Gauge(NamedTuple):
    query: str
    most: float
    reading: str


def cluster_sights(run: Run) -> Iterator[Sight]:
    yield _look(run, SETTLING_MINUTES, _symptoms(1))
    yield _look(run, HOLDING_MINUTES, _symptoms(HOLDING_MINUTES) | _trends())


def _look(run: Run, minutes: int, gauges: Mapping[str, _Gauge]) -> Sight:
    query = " or ".join(f'label_replace({g.query}, "check", "{name}", "", "")' for name, g in gauges.items())
    output = run(f"sleep {60 * minutes}; promtool query instant http://prometheus:9090 '{query}'")
    values = {name: float(value) for name, value in re.findall(r'check="(\w+)"\} => (-?\d[\d.e+-]*)', output)}
    if missing := [name for name in gauges if name not in values]:
        raise CannotTell(f"Prometheus gave no figure for {', '.join(missing)}")
    readings = {name: gauge.reading.format(max(0, values[name])) for name, gauge in gauges.items()}
    problems = [readings[name] for name, gauge in gauges.items() if values[name] > gauge.most]
    return Sight(list(readings.values()), problems)


def _symptoms(minutes: int) -> dict[str, _Gauge]:
    def worst_minute(labels: str, good: str, whole: str) -> str:
        """A short outage would be lost in the mean of a long window."""
        share = f"1 - sum by ({labels}) (rate({good}[1m])) / (sum by ({labels}) (rate({whole}[1m])) > 0)"
        return f"max(max_over_time(({share})[{minutes}m:1m]))"

    calls, users = "client_requests_total", 'service="loadbalancer"'
    duration = "http_request_duration_seconds"
    unready = "kube_pod_container_status_ready == bool 0"
    ended = 'kube_pod_status_phase{phase=~"Failed|Succeeded"}'  # as a job's pod does
    return {
        "users": _Gauge(
            worst_minute("service", f'{calls}{{{users},result="ok"}}', f"{calls}{{{users}}}"),
            0.02,
            "{:.1%} of users' requests failed",
        ),
        "calls": _Gauge(  # retries can keep these from users
            worst_minute("service, upstream", f'{calls}{{result="ok"}}', calls),
            0.02,
            "{:.1%} of the calls on the worst link failed",
        ),
        "slow": _Gauge(
            worst_minute("service", f'{duration}_bucket{{le="0.25"}}', f"{duration}_count"),
            0.05,
            "{:.1%} of the slowest service's requests took over 250 ms",
        ),
        "unready": _Gauge(
            f"max_over_time(sum({unready} unless on (pod) {ended} == 1)[{minutes}m:15s])",
            0,
            "{:.0f} of the pods were not ready",
        ),
        "restarts": _Gauge(
            f"sum(increase(kube_pod_container_status_restarts_total[{minutes}m]))",
            0,
            "pods restarted {:.0f} times",
        ),
    }


def _trends() -> dict[str, _Gauge]:
    """For the second look only, since a process that has just started grows too."""

    def heading(used: str, limit: str) -> str:
        return f"max(predict_linear({used}[10m], {3600 * HORIZON_HOURS}) / ({limit} > 0))"

    return {
        "memory": _Gauge(
            heading("container_memory_working_set_bytes", "container_spec_memory_limit_bytes"),
            1,
            "the fullest pod was heading for {:.0%} of its memory limit",
        ),
        "volume": _Gauge(
            heading("kubelet_volume_stats_used_bytes", "kubelet_volume_stats_capacity_bytes"),
            0.99,
            "the fullest volume was heading for {:.0%} of its size",
        ),
    }
