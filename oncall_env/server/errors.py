"""What each failure looks like over HTTP: a status and `{"detail": ...}`."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from oncall_env.env.environment import InternalError, NoEpisode
from oncall_env.env.episode import EpisodeOver
from oncall_env.server.sessions import ServerFull
from oncall_env.tasks.catalogue import HeldOut, UnknownTask
from oncall_env.tasks.specs import BadSpec
from oncall_env.twin import NoRoom, NotOnTwin, TwinUnavailable

_STATUSES: dict[type[Exception], int] = {
    UnknownTask: 404,
    NoEpisode: 409,
    EpisodeOver: 409,
    BadSpec: 422,
    HeldOut: 422,
    NotOnTwin: 422,
    InternalError: 500,
    NoRoom: 503,
    TwinUnavailable: 503,
    ServerFull: 503,
}
_RETRY_AFTER_SECONDS = 5


def add_error_handlers(app: FastAPI) -> None:
    for kind in _STATUSES:
        app.exception_handler(kind)(_refused)


async def _refused(request: Request, error: Exception) -> Response:
    headers = {"Retry-After": str(_RETRY_AFTER_SECONDS)} if _STATUSES[type(error)] == 503 else None
    return JSONResponse({"detail": str(error)}, _STATUSES[type(error)], headers)
