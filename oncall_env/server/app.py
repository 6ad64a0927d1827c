"""OpenEnv's routes and ours, put together."""

import logging
from collections.abc import Callable
from functools import partial

from fastapi import FastAPI
from openenv.core.env_server.http_server import HTTPEnvServer
from openenv.core.env_server.types import ConcurrencyConfig, ServerMode
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from oncall_env.common.protocol import Setup
from oncall_env.common.settings import ServerSettings
from oncall_env.env.environment import DESCRIPTION, NAME
from oncall_env.env.models import OncallAction, OncallObservation, OncallState
from oncall_env.env.workers.pool import POOL
from oncall_env.env.workers.supervised import AnyEpisode, start_supervised
from oncall_env.http.bodies import read_bodies_as_json
from oncall_env.http.guard import ApiKeyGuard, OtherSitesGuard
from oncall_env.server.errors import add_error_handlers
from oncall_env.server.mcp import EnvironmentWithTools
from oncall_env.server.metrics import metrics_routes
from oncall_env.server.routes import about_routes, episode_routes, home
from oncall_env.server.sessions import Sessions
from oncall_env.server.stream import Feeds, stream_routes
from oncall_env.server.websockets import PatientWebSockets
from oncall_env.shell.open_files import allow_open_files

_OPENENV_API_VERSION = "1.0.0"  # `openenv validate` reads the standard's version here, not ours
_FILES_PER_SESSION = 4  # three for its shell, and a socket
_SPARE_FILES = 256

logger = logging.getLogger(__name__)


def create_app(settings: ServerSettings | None = None, *, twin: bool = False) -> FastAPI:
    """With `twin`, episodes are played on real Debian, and there is no demo."""
    settings = settings or ServerSettings()
    start = _twin() if twin else start_supervised
    _allow_open_files(2 * settings.max_sessions * _FILES_PER_SESSION + _SPARE_FILES)

    app = FastAPI(title="oncall-env", description=DESCRIPTION, version=_OPENENV_API_VERSION)
    read_bodies_as_json(app)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=settings.max_request_bytes)
    if settings.api_key:
        app.add_middleware(ApiKeyGuard, key=settings.api_key.get_secret_value())
    app.add_middleware(OtherSitesGuard)
    app.add_middleware(PatientWebSockets)
    app.state.backend = "twin" if twin else "simulator"
    if not twin:
        app.router.on_startup.append(lambda: POOL.fill(settings.workers))
    add_error_handlers(app)
    feeds = Feeds(settings.max_sessions)
    sessions = Sessions(
        settings.max_sessions, settings.session_idle_seconds, on_close=feeds.drop, start=start
    )
    app.include_router(episode_routes(sessions, feeds))
    app.include_router(stream_routes(feeds))
    app.include_router(about_routes)
    app.include_router(metrics_routes)

    openenv = HTTPEnvServer(
        partial(EnvironmentWithTools, start),
        OncallAction,
        OncallObservation,
        state_cls=OncallState,
        env_name=NAME,
        concurrency_config=ConcurrencyConfig(
            max_concurrent_envs=settings.max_sessions, session_timeout=settings.session_idle_seconds
        ),
    )
    # This mode adds /ws and the rest, and leaves /reset, /step and /state to us.
    openenv.register_routes(app, mode=ServerMode.PRODUCTION)

    if settings.web and not twin:
        from oncall_env.server.web.serving import page_routes

        app.include_router(page_routes(settings))
    else:
        app.get("/", tags=["About"])(home)
    return app


def _twin() -> Callable[[Setup], AnyEpisode]:
    from oncall_env.env.twin_episode import TwinEpisode
    from oncall_env.twin.guest.image import built_image

    built_image()  # so that a machine that cannot run it says so now, and not at each reset
    return TwinEpisode


def _allow_open_files(needed: int) -> None:
    if (allowed := allow_open_files(needed)) < needed:
        logger.warning("ONCALL_MAX_SESSIONS needs %d open files, but the limit is %d", needed, allowed)
