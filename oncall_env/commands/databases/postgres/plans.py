"""EXPLAIN, for a query of the application's table alone.

The costs are the planner's usual ones, for one worker.
"""

import math
import re
from typing import NamedTuple

from oncall_env.commands.databases.postgres.contents import TABLE_OID, Contents
from oncall_env.commands.databases.sql.catalog import Answer, Catalog, Spend, SqlError, Unsupported
from oncall_env.commands.databases.sql.expressions import COMPARISONS
from oncall_env.commands.databases.sql.parsing import Node, name_of, parse, require_only
from oncall_env.commands.databases.sql.query import has_aggregate, select
from oncall_env.commands.databases.sql.sources import conjuncts
from oncall_env.common.units import KB
from oncall_env.host.programs.stores import planner
from oncall_env.host.stored import Query

_PER_ROW, _PER_OPERATOR, _TO_DESCEND = 0.01, 0.0025, 0.43
_MILLISECONDS_PER_COST = 0.004
_WIDTH = 19
_BYTES_TO_SORT, _WORK_MEMORY = 140, 4096  # a row, and kB


class _Step(NamedTuple):
    label: str
    first: float  # the cost of its first row
    last: float
    rows: int
    details: tuple[str, ...] = ()
    actual: tuple[float, int] | None = None  # milliseconds and rows, where the estimates do not give them
    findings: tuple[str, ...] = ()  # the details that only a run gives

    @property
    def outcome(self) -> tuple[float, int]:
        return self.actual or (self.last * _MILLISECONDS_PER_COST, self.rows)


def _text(node: Node) -> str:
    return str(node.sql("postgres")).replace("CURRENT_TIMESTAMP", "now()")


def _all_of(conditions: list[Node]) -> str:
    """Each in brackets, and a string with its type."""
    texts = [
        re.sub(r"'$", "'::text", _text(each)) if each.key == "eq" else _text(each) for each in conditions
    ]
    return f"(({') AND ('.join(texts)}))" if texts[1:] else f"({texts[0]})"


def _is_id(node: Node) -> bool:
    return node.key == "column" and name_of(node.this) == "id"


def _is_on_id(condition: Node) -> bool:
    return condition.key in COMPARISONS.keys() - {"neq"} and _is_id(condition.this)


def _scan(contents: Contents, tree: Node, rows: int) -> tuple[_Step, bool]:
    """With whether its rows come in the order that is wanted."""
    name, where, order = contents.table, tree.args.get("where"), tree.args.get("order")
    conditions = conjuncts(where.this) if where else []
    keys = order.expressions if order else []
    is_by_id = len(keys) == 1 and _is_id(keys[0].this)
    details = tuple(
        f"{'Index Cond' if _is_on_id(each) else 'Filter'}: ({_text(each)})" for each in conditions
    )
    if is_by_id or any(map(_is_on_id, conditions)):
        direction = "Backward " if is_by_id and keys[0].args.get("desc") else ""
        label = f"Index Scan {direction}using {name}_pkey on {name}"
        return _Step(label, _TO_DESCEND, _TO_DESCEND + 8 + rows * _PER_ROW * 3, rows, details), is_by_id
    pages = (contents.relation_size(TABLE_OID) or 0) // (8 * KB)
    cost = pages + len(contents.rows) * (_PER_ROW + _PER_OPERATOR * len(conditions))
    return _Step(f"Seq Scan on {name}", 0, cost, rows, details), False


def _steps(contents: Contents, tree: Node, rows: int, shown: int | None) -> list[_Step]:
    """The innermost comes first. `shown` is how many rows a LIMIT lets through."""
    scan, is_in_order = _scan(contents, tree, rows)
    steps = [scan]
    if any(map(has_aggregate, tree.expressions)):
        cost = scan.last + rows * _PER_OPERATOR
        steps.append(_Step("Aggregate", cost, cost + _PER_ROW, 1))
    elif tree.args.get("order") and not is_in_order:
        cost = scan.last + 2 * _PER_OPERATOR * rows * math.log2(2 + 2 * min(rows, shown or rows))
        keys = ", ".join(map(_text, tree.args["order"].expressions))
        steps.append(_Step("Sort", cost, cost + rows * _PER_OPERATOR, rows, (f"Sort Key: {keys}",)))
    if shown is not None:
        _, first, last, below, *_ = steps[-1]
        steps.append(_Step("Limit", first, first + (last - first) * shown / max(1, below), shown))
    return steps


def _sort_method(rows: int, limit: int) -> str:
    is_bounded = 0 < 2 * limit < rows
    size = 25 + (limit if is_bounded else rows) * _BYTES_TO_SORT // KB
    if size > _WORK_MEMORY:
        return f"external merge  Disk: {size}kB"
    return f"{'top-N heapsort' if is_bounded else 'quicksort'}  Memory: {size}kB"


def _by_other_columns(contents: Contents, tree: Node) -> list[_Step]:
    """The plan that the application would get, for a query that compares columns other than the id."""
    database, (where, order, limit) = (
        contents.host.stored.database,
        map(tree.args.get, ("where", "order", "limit")),
    )
    conditions, keys = conjuncts(where.this) if where else [], order.expressions if order else []
    if not database.columns or not conditions or any(map(_is_on_id, conditions)):
        return []
    equal = {name_of(c.this.this): c for c in conditions if c.key == "eq" and c.this.key == "column"}
    count = limit.expression.name if limit and limit.key == "limit" else "0"
    is_plain = len(equal) == len(conditions) and all(key.this.key == "column" for key in keys)
    if not (is_plain and re.fullmatch(r"[0-9]{1,9}", count)) or any(map(has_aggregate, tree.expressions)):
        raise Unsupported("EXPLAIN of anything but columns that equal constants, an order and a limit")
    query = Query(tuple(equal), name_of(keys[0].this.this) if keys else "", int(count))
    known = ["", *(each.name for each in contents.columns_of(contents.table))]
    if missing := next((name for name in (*equal, query.order) if name not in known), None):
        raise SqlError(f'column "{missing}" does not exist')
    tenant = next((c.expression.name for name, c in equal.items() if name == database.listing.equal[0]), "")
    expected, plan = planner.plan(database, query, tenant)
    time = planner.milliseconds(contents.host, query, tenant) + 0.04
    details = [
        f"{label}: {_all_of(own)}"
        for label, is_key in (("Index Cond", True), ("Filter", False))
        if (own := [each for name, each in equal.items() if (name in plan.keys) == is_key])
    ]
    way = f"Index Scan {'Backward ' * plan.is_ordered}using {plan.using.name}" if plan.using else "Seq Scan"
    cost = _TO_DESCEND + expected.milliseconds / _MILLISECONDS_PER_COST
    removed = plan.read - (min(query.limit, plan.found) if plan.is_ordered and limit else plan.found)
    filtered = (f"Rows Removed by Filter: {removed}",) * (removed > 0 and len(plan.keys) < len(equal))
    label, first = f"{way} on {contents.table}", _TO_DESCEND * bool(plan.using)
    steps = [_Step(label, first, cost, expected.found, tuple(details), (time, plan.found), filtered)]
    if keys and not plan.is_ordered:
        sorts = (f"Sort Key: {', '.join(map(_text, keys))}",)
        method = (f"Sort Method: {_sort_method(plan.found, query.limit)}",)
        steps.append(_Step("Sort", cost, cost + _PER_ROW, expected.found, sorts, (time, plan.found), method))
    if limit:
        rows = min(query.limit, expected.found), min(query.limit, plan.found)
        steps.append(_Step("Limit", steps[-1].first, steps[-1].last, rows[0], (), (time, rows[1])))
    return steps


def explain(contents: Contents, statement: str, catalog: Catalog, spend: Spend, *, runs_it: bool) -> Answer:
    """Raises SqlError or Unsupported."""
    tree = parse(statement, spend)
    require_only(tree, "expressions", "from_", "where", "order", "limit")
    reads = [
        name_of(node.this) for node in tree.walk() if node.key == "table" and node.this.key == "identifier"
    ]
    calls = [name_of(node.this) for node in tree.walk() if node.key == "anonymous"]
    if reads != [contents.table] or any(name.startswith("pg_") or name in ("min", "max") for name in calls):
        raise Unsupported("EXPLAIN of anything but a plain query of the application's table")
    if parameter := re.search(r"\$[0-9]+", statement):
        raise SqlError(f"there is no parameter {parameter[0]}")
    if steps := _by_other_columns(contents, tree):
        select(
            f"select {', '.join(map(_text, tree.expressions))} from {contents.table} limit 0", catalog, spend
        )
        return _printed(steps, steps[-1].label == "Limit", runs_it)
    limited = len(select(statement, catalog, spend).rows) if tree.args.get("limit") else None
    source = " ".join(_text(tree.args[clause]) for clause in ("from_", "where") if tree.args.get(clause))
    steps = _steps(contents, tree, select(f"select count(*) {source}", catalog, spend).rows[0][0], limited)
    return _printed(steps, limited is not None, runs_it)


def _printed(steps: list[_Step], is_limited: bool, runs_it: bool) -> Answer:
    lines = []
    for depth, step in enumerate(reversed(steps)):
        line = f"{' ' * (6 * depth - 4)}{'->  ' * bool(depth)}{step.label}  "
        line += f"(cost={step.first:.2f}..{step.last:.2f} rows={max(1, step.rows)} width={_WIDTH})"
        needed = steps[-1] if depth == 1 and is_limited else step  # a limit ends it early
        last, rows = needed.outcome
        times = f"{last * needed.first / max(needed.last, _PER_ROW):.3f}..{last:.3f}"
        lines += [line + f" (actual time={times} rows={rows} loops=1)" * runs_it]
        lines += [" " * (6 * depth + 2) + detail for detail in step.details + step.findings * runs_it]
    total, _ = steps[-1].outcome
    lines += ["Planning Time: 0.102 ms", f"Execution Time: {total + 0.02:.3f} ms"] * runs_it
    return Answer(["QUERY PLAN"], [[line] for line in lines])
