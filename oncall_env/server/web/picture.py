"""Where things go in the drawing of a system: users at the top, and each service below its callers."""

from graphlib import TopologicalSorter
from itertools import count
from typing import NamedTuple

from oncall_env.env.vitals import Health, Vitals

WIDTH, BOX_WIDTH, BOX_HEIGHT = 420, 128, 26
USERS = "users"
_ROW_HEIGHT, _BOXES_IN_A_ROW = 48, 3


class Box(NamedTuple):
    health: Health
    x: float  # of its middle
    y: float  # of its top


class Picture(NamedTuple):
    boxes: dict[str, Box]
    arrows: list[tuple[Box, Box]]
    height: float


def draw(vitals: Vitals) -> Picture:
    healths, calls = {USERS: vitals.users, **vitals.services}, [(USERS, vitals.entry), *vitals.calls]
    boxes = {
        name: Box(healths[name], WIDTH / 2 + (place - (len(row) - 1) / 2) * WIDTH / _BOXES_IN_A_ROW, y)
        for y, row in zip(count(2, _ROW_HEIGHT), _rows(list(healths), calls))
        for place, name in enumerate(row)
    }
    height = max(box.y for box in boxes.values()) + BOX_HEIGHT + 2
    return Picture(boxes, [(boxes[caller], boxes[callee]) for caller, callee in calls], height)


def _rows(names: list[str], calls: list[tuple[str, str]]) -> list[list[str]]:
    callers = {name: [caller for caller, callee in calls if callee == name] for name in names}
    # A worker has no caller, and goes beside the service that users call.
    order = TopologicalSorter({name: callers[name] or [USERS] * (name != USERS) for name in names})
    order.prepare()
    rows: list[list[str]] = []
    ready: list[str] = []
    while order.is_active():
        ready += order.get_ready()
        row, ready = ready[:_BOXES_IN_A_ROW], ready[_BOXES_IN_A_ROW:]
        rows.append(row)
        order.done(*row)
    return rows
