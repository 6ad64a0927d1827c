"""How psql prints an answer."""

import csv
import io
from dataclasses import dataclass
from itertools import zip_longest

from oncall_env.commands.databases.sql.catalog import Answer
from oncall_env.commands.databases.sql.values import NUMBERS, Relation, text


@dataclass
class Style:
    """What `\\pset` sets."""

    format: str = "aligned"
    fieldsep: str = "|"
    null: str = ""
    expanded: bool = False
    tuples_only: bool = False
    footer: bool = True
    pager: bool = False


def render(answer: Answer, style: Style) -> str:
    headings, bare = answer.headings, style.tuples_only
    cells = [[style.null if value is None else text(value) for value in row] for row in answer.rows]
    count = [f"({len(cells)} row{'s' * (len(cells) != 1)})"] * style.footer
    footer = [] if bare else count if answer.footer is None else list(answer.footer)
    title = [answer.title] if answer.title and not bare else []
    if style.format == "csv":
        pairs = [[heading, cell] for row in cells for heading, cell in zip(headings, row, strict=True)]
        csv.writer(out := io.StringIO(), lineterminator="\n").writerows(
            pairs if style.expanded else [headings] * (not bare) + cells
        )
        return out.getvalue()
    if style.format == "unaligned" and style.expanded:
        records = (
            "".join(f"{h}{style.fieldsep}{c}\n" for h, c in zip(headings, row, strict=True)) for row in cells
        )
        return "\n".join(records)
    if style.format == "unaligned":
        lines = [*title, *map(style.fieldsep.join, [headings] * (not bare) + cells), *footer]
        return "".join(f"{line}\n" for line in lines)
    lines = (
        ([*title, *_records(headings, cells, bare)] if cells else footer)
        if style.expanded
        else [*_grid(answer, cells, bare), *footer]
    )
    return "".join(f"{line}\n" for line in lines) + "\n"


def size_of(answer: Answer) -> int:
    """About how many characters its table has, told without making it."""
    cells = [list(map(text, row)) for row in answer.rows]
    height = sum(1 + sum(cell.count("\n") for cell in row) for row in cells)
    return height * sum(3 + max(map(len, column)) for column in zip(answer.headings, *cells, strict=True))


def _width(cell: str) -> int:
    return max(map(len, cell.split("\n")))


def _grid(answer: Answer, cells: list[list[str]], bare: bool) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(answer.headings, *cells, strict=True)]
    are_numbers = [
        any(type(row[place]) in NUMBERS and type(row[place]) is not Relation for row in answer.rows)
        for place in range(len(widths))
    ]
    rule = "+".join("-" * (width + 2) for width in widths)
    top = [f"{answer.title:^{len(rule)}}".rstrip()] * bool(answer.title)
    top += ["|".join(f" {h:^{width}} " for h, width in zip(answer.headings, widths, strict=True)), rule]
    return top * (not bare) + [line for row in cells for line in _lines(row, widths, are_numbers)]


def _lines(row: list[str], widths: list[int], are_numbers: list[bool]) -> list[str]:
    """A cell that goes on in the next line ends with a plus. The last cell is not padded otherwise."""
    parts, lines = [cell.split("\n") for cell in row], []
    for number, pieces in enumerate(zip_longest(*parts, fillvalue=""), start=1):
        line = ""
        for place, (piece, width) in enumerate(zip(pieces, widths, strict=True)):
            goes_on, is_last = number < len(parts[place]), place == len(row) - 1
            padded = (
                piece.rjust(width) if are_numbers[place] else piece.ljust(width * (goes_on or not is_last))
            )
            line += f" {padded}{'+' if goes_on else ' ' * (not is_last)}{'|' * (not is_last)}"
        lines.append(line)
    return lines


def _records(headings: list[str], cells: list[list[str]], bare: bool) -> list[str]:
    left, right = max(map(len, headings)), max(_width(cell) for row in cells for cell in row)
    rule, lines = f"{'-' * (left + 1)}+{'-' * (right + 1)}", []
    for number, row in enumerate(cells, start=1):
        label = "" if bare else f"-[ RECORD {number} ]"
        lines += [label + rule[len(label) :]] * (number > 1 or not bare)
        for heading, cell in zip(headings, row, strict=True):
            lines.append(f"{heading:{left}} | " + cell.replace("\n", f"+\n{'':{left}} | "))
    return lines
