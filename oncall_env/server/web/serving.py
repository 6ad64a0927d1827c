"""The page's routes."""

from fastapi import APIRouter

from oncall_env.agents.chat import ChatAgent
from oncall_env.agents.context import AnyAgent
from oncall_env.agents.endpoint import Endpoint
from oncall_env.agents.team.coordinator import Team
from oncall_env.agents.team.roles import ROLE_NAMES
from oncall_env.common.settings import ModelSettings, ServerSettings
from oncall_env.http.pages import routes_of_page
from oncall_env.server.web.allowance import Allowance
from oncall_env.server.web.page import build_page
from oncall_env.server.web.watch import Model
from oncall_env.server.web.widgets import STATIC


def page_routes(settings: ServerSettings) -> APIRouter:
    page = build_page(_configured_model(settings.web_model_episodes_per_hour))
    return routes_of_page(
        page, css_paths=sorted(STATIC.glob("*.css")), favicon_path=str(STATIC / "favicon.svg")
    )


def _configured_model(episodes_per_hour: int) -> Model | None:
    settings = ModelSettings()
    if not (episodes_per_hour and settings.model_name and settings.has_endpoint):
        return None
    endpoint, room = Endpoint(settings), settings.context_chars
    agents: dict[str, AnyAgent] = {
        f"Model: {settings.model_name}": ChatAgent(endpoint, room),
        f"Team: {settings.model_name}": Team(dict.fromkeys(ROLE_NAMES, endpoint), room),
    }
    return Model(agents, Allowance(episodes_per_hour))
