"""Writing down simulated time, which is in seconds since the epoch and always in UTC."""

import time
from functools import lru_cache


@lru_cache(maxsize=256)  # much happens within one second
def format_time(moment: float, pattern: str) -> str:
    return time.strftime(pattern, time.gmtime(moment))


def rfc3339(moment: float) -> str:
    return format_time(int(moment), "%Y-%m-%dT%H:%M:%SZ")
