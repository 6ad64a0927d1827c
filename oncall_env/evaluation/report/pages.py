"""A comparison as JSON, as Markdown, and as one HTML file that needs no other."""

import json
from dataclasses import asdict

from jinja2 import Environment, PackageLoader, StrictUndefined

from oncall_env.evaluation import markdown
from oncall_env.evaluation.report.comparison import Comparison
from oncall_env.evaluation.report.tables import meaning_of_brackets, tables_of


def as_json(comparison: Comparison) -> str:
    return json.dumps({"format": 1, **asdict(comparison)}, indent=2) + "\n"


def as_markdown(comparison: Comparison) -> str:
    lines = [f"Warning: {markdown.cell(warning)}\n" for warning in comparison.warnings]
    for title, columns, rows in tables_of(comparison):
        texts = [[name, *(cell.text for cell in cells)] for name, cells in rows.items()]
        lines += markdown.table([[title, *columns], *texts])
    return "\n".join([*lines, meaning_of_brackets(comparison), ""])


def as_html(comparison: Comparison) -> str:
    loader = PackageLoader("oncall_env.evaluation.report", ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template("page.html").render(
        tables=tables_of(comparison), warnings=comparison.warnings, meaning=meaning_of_brackets(comparison)
    )
