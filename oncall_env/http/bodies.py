"""Request bodies: each is JSON, and one that is malformed gets a 422 that says where."""

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send


def read_bodies_as_json(app: FastAPI) -> None:
    app.add_middleware(_JsonBodies)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(ValidationError)(_malformed)
    app.exception_handler(400)(_unreadable)


class _JsonBodies:
    """Reads every body as JSON, because `curl -d` labels it a form."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        await self._app(scope, receive, send)


async def _malformed(request: Request, error: RequestValidationError | ValidationError) -> Response:
    # The input is not echoed: it may be huge, or hold what JSON cannot.
    problems = [{"type": item["type"], "loc": item["loc"], "msg": item["msg"]} for item in error.errors()]
    return JSONResponse({"detail": problems}, 422)


async def _unreadable(request: Request, error: HTTPException) -> Response:
    # FastAPI answers 422 to bad syntax, but 400 to a body that is not text or nests too deep.
    if isinstance(error.__cause__, ValueError | RecursionError):
        problem = {"type": "json_invalid", "loc": ["body"], "msg": str(error.__cause__)}
        return JSONResponse({"detail": [problem]}, 422)
    return await http_exception_handler(request, error)
