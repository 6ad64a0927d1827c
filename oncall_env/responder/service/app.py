"""The responder's routes and its console, put together."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from oncall_env.common.version import VERSION
from oncall_env.http.bodies import read_bodies_as_json
from oncall_env.http.guard import ApiKeyGuard, OtherSitesGuard
from oncall_env.http.pages import routes_of_page
from oncall_env.responder import CannotTriage
from oncall_env.responder.service.console import build_console
from oncall_env.responder.service.responder import Responder
from oncall_env.responder.service.routes import audit_routes, incident_routes, safety_routes
from oncall_env.responder.store.database import DatabaseFailure
from oncall_env.responder.store.incidents import NoSuchIncident, NotNow

MOST_REQUEST_BYTES = 16 * 2**20
_STATUSES: dict[type[Exception], int] = {NoSuchIncident: 404, NotNow: 409, DatabaseFailure: 503}


def create_app(responder: Responder, *, console: bool = True) -> FastAPI:
    app, key = FastAPI(title="oncall-env responder", version=VERSION), responder.settings.api_key
    responder.approvals.escalate_the_interrupted()
    read_bodies_as_json(app)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_REQUEST_BYTES)
    if key:
        app.add_middleware(ApiKeyGuard, key=key.get_secret_value())
    app.add_middleware(OtherSitesGuard, loopback_only=not key)
    app.exception_handler(CannotTriage)(_refused)
    app.get("/health")(_health)
    app.include_router(incident_routes(responder))
    app.include_router(safety_routes(responder))
    app.include_router(audit_routes(responder.database))
    if console:
        app.include_router(routes_of_page(build_console(responder)))
    return app


async def _health() -> dict[str, str]:
    return {"status": "healthy"}


async def _refused(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 422))
