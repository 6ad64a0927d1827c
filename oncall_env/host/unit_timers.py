"""When a timer elapses."""

from functools import lru_cache

from oncall_env.host.crontabs import NEVER
from oncall_env.host.unit_calendar import parse_calendar
from oncall_env.host.unit_files import UnitFile
from oncall_env.host.unit_state import UnitState
from oncall_env.host.unit_values import time_span


def _spans(timer: UnitFile, *keys: str) -> list[int]:
    return [max(1, time_span(value) or 0) for key in keys for value in timer.settings.get(key, ())]


def next_elapse(timer: UnitFile, state: UnitState, service: UnitState, booted: int) -> int:
    """It may be past already. Accuracy and random delays are taken as none."""
    moments = [state.since + span for span in _spans(timer, "OnActiveSec")]
    moments += [booted + span for span in _spans(timer, "OnBootSec", "OnStartupSec")]
    moments = [moment for moment in moments if moment > state.triggered]
    if ran := max(service.started, state.triggered):
        moments += [ran + span for span in _spans(timer, "OnUnitActiveSec")]
        if not service.is_up:
            moments += [max(ran, service.since) + span for span in _spans(timer, "OnUnitInactiveSec")]
    return min([*moments, next_in_calendar(timer, max(state.since, state.triggered))])


def next_in_calendar(timer: UnitFile, after: int) -> int:
    """When its OnCalendar lines next have it elapse."""
    return min((_next_after(text, after) for text in timer.settings.get("OnCalendar", ())), default=NEVER)


@lru_cache(maxsize=256)  # every timer is asked again when one of them elapses
def _next_after(text: str, after: int) -> int:
    calendar = parse_calendar(text)
    return (calendar and calendar.next_after(after)) or NEVER


def intervals(timer: UnitFile, now: int) -> list[int]:
    """The seconds between its next few runs. There are none for a timer that does not repeat."""
    found, moment = _spans(timer, "OnUnitActiveSec", "OnUnitInactiveSec"), next_in_calendar(timer, now)
    for _ in range(3):
        if moment == NEVER or (following := next_in_calendar(timer, moment)) == NEVER:
            break
        found.append(following - moment)
        moment = following
    return found


def last_in_calendar(timer: UnitFile, since: int, now: int) -> int:
    """When it last elapsed, or 0 if it has not since it was started."""
    calendars = filter(None, map(parse_calendar, timer.settings.get("OnCalendar", ())))
    last = max((calendar.next_after(now + 1, backwards=True) or 0 for calendar in calendars), default=0)
    return last if last > since else 0
