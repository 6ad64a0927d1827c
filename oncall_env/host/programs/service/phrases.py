"""The words in a service's log that are its own. One with a dialect draws each from several."""

import re
from collections.abc import Mapping
from functools import lru_cache

from oncall_env.common.rng import Streams
from oncall_env.host.runtimes import Error
from oncall_env.host.runtimes.own_wording import OWN_WORDING

FAILED, CANNOT_START, GIVING_UP = "request failed", "cannot start", "giving up"
_ONLY_IN_TEST = 2  # the last of each row
_SHARE_REWORDED = 0.85  # of the errors at its limits

# What it logs before an error. The first of each row is what a service without a dialect says.
_PHRASES = (
    "request failed|handler error|could not serve|call aborted|unable to respond|error while handling"
    "|returning an error|not served|reply was an error|route raised",
    "cannot start|startup aborted|boot check did not pass|refusing to come up|init error|not ready, exiting"
    "|preflight went wrong|unable to launch|bootstrap halted|will not run",
    "giving up|shutting down|bailing out|quitting|out of retries|stopping|terminating|exiting|aborting",
)
# The fields of its `stats` line. Those of the usual load are of no use in sizing a limit.
_FIGURES = (
    "peak_in_flight|max_concurrent|active_high_water|busiest_load|concurrency_peak|most_at_once|inflight_max"
    "|top_parallel|highest_active|open_requests_hwm|simultaneous_max|crest_in_flight",
    "mean_in_flight|avg_concurrent|active_typical|usually_at_once|concurrency_p50|inflight_avg"
    "|median_parallel|simultaneous_mean|normal_in_flight",
    "slowest_ms|max_latency_ms|worst_ms|p100_ms|longest_call_ms|duration_max_ms|peak_response_ms"
    "|top_elapsed_ms|highest_reply_ms|took_at_most_ms",
    "fastest_ms|min_latency_ms|best_ms|shortest_call_ms|duration_min_ms|quickest_reply_ms|took_at_least_ms",
    "db_hold_ms|conn_held_ms|pg_busy_ms|sql_time_ms|lease_length_ms|checked_out_ms|time_in_db_ms"
    "|conn_usage_ms|txn_ms|borrowed_for_ms",
)
_ROWS = {row.partition("|")[0]: row.split("|") for row in (*_PHRASES, *_FIGURES)}
FIGURES = tuple(row.partition("|")[0] for row in _FIGURES)


@lru_cache(maxsize=128)
def words_of(dialect: Streams | None) -> Mapping[str | Error, str]:
    """For each phrase and figure, and for the errors that it does not leave to its libraries."""
    if not dialect:
        return {name: name for name in _ROWS}
    draw, end = dialect.named("words"), None if dialect.split == "test" else -_ONLY_IN_TEST
    words: dict[str | Error, str] = {name: draw.choice(row[:end]) for name, row in _ROWS.items()}
    return words | {
        kind: draw.choice(row[:end]) for kind, row in OWN_WORDING.items() if draw.random() < _SHARE_REWORDED
    }


def phrase_pattern(name: str) -> str:
    """A regular expression, with no groups, for a phrase or a figure's name in any service's words."""
    return f"(?:{'|'.join(_ROWS[name])})"


def figures_in(log: str) -> dict[str, int]:
    """The last of each figure, by the name that a service without a dialect has for it."""
    found = {name: re.findall(rf"\b{phrase_pattern(name)}\W{{1,2}}(\d+)", log) for name in FIGURES}
    return {name: int(numbers[-1]) for name, numbers in found.items() if numbers}
