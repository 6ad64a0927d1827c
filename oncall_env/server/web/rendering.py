"""HTML for the page. Its templates escape, so what a visitor or a log says stays text."""

from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from oncall_env.agents.verbs import write_action
from oncall_env.common.protocol import Setup
from oncall_env.server.web import picture


def _link(setup: Setup) -> str:
    query = {"task": setup.task_id, "seed": setup.seed, "difficulty": setup.difficulty, "split": setup.split}
    return f"?{urlencode(query)}"


_TEMPLATES = Environment(
    loader=PackageLoader("oncall_env.server.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"typed": write_action, "link": _link}
_TEMPLATES.globals |= {"picture": picture, "zip": zip}


def render(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(values)
