"""The plain HTTP routes. OpenEnv's own forget the episode after each call, so these replace them."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from openenv.core.env_server.serialization import serialize_observation
from pydantic import BaseModel, BeforeValidator, Field

from oncall_env.common.protocol import Grade, Note, Observation
from oncall_env.common.version import VERSION
from oncall_env.env.environment import DESCRIPTION, NAME, InternalError
from oncall_env.env.models import OncallAction, OncallObservation, OncallReset, OncallState, plain_action
from oncall_env.server.sessions import Sessions
from oncall_env.server.stream import Feeds
from oncall_env.tasks.listing import listing
from oncall_env.tasks.specs import check_setup


class StepResponse(BaseModel):
    observation: Observation
    reward: float
    done: bool
    session_id: str


class Graded(BaseModel):
    task_score: float
    grade: Grade
    sim_seconds: float = Field(description="How long the episode took on the simulated clock.")


async def _session_id(
    x_session_id: Annotated[str, Header(max_length=255, description="Any id of your choosing.")] = "",
) -> str:
    return x_session_id or "default"


def _unwrap(body: Any) -> Any:
    return body.get("action", body) if isinstance(body, dict) else body


SessionId = Annotated[str, Depends(_session_id)]
ResetBody = Annotated[OncallReset | None, Body(examples=[{"task_id": "disk_full", "seed": 1}])]
StepBody = Annotated[OncallAction, BeforeValidator(_unwrap), Body(examples=[{"command": "df -h"}])]


def _reply(observation: OncallObservation, session_id: str) -> JSONResponse:
    return JSONResponse(serialize_observation(observation) | {"session_id": session_id})


def episode_routes(sessions: Sessions, feeds: Feeds) -> APIRouter:
    router = APIRouter(tags=["Episodes"])

    @router.post("/reset", response_model=StepResponse)
    async def reset(session_id: SessionId, request: ResetBody = None) -> JSONResponse:
        """Start an episode, in place of the session's last one."""
        request = request or OncallReset()
        check_setup(request)  # so that a mistyped task takes no session
        async with sessions.use(session_id, create=True) as environment:
            observation = await run_in_threadpool(environment.reset, **request.model_dump())
            feeds.begin(session_id, observation)
            return _reply(observation, session_id)

    @router.post("/step", response_model=StepResponse)
    async def step(session_id: SessionId, action: StepBody) -> JSONResponse:
        """Take one action, sent bare or as `{"action": {...}}`."""
        checked = plain_action(action)
        async with sessions.use(session_id) as environment:
            try:
                observation = await environment.step_async(action)
            except InternalError:
                feeds.drop(session_id)
                raise
            feeds.add_step(session_id, checked, observation)
            return _reply(observation, session_id)

    @router.post("/note")
    async def note(session_id: SessionId, note: Note) -> dict[str, bool]:
        """Tell the session's listeners something. It uses no step, and no grader reads it."""
        async with sessions.use(session_id) as environment:
            if not environment.playing:
                raise HTTPException(409, "No episode is being played.")
            return {"streamed": feeds.add_note(session_id, note)}

    @router.get("/state")
    async def state(session_id: SessionId) -> OncallState:
        """Where the session's episode stands."""
        async with sessions.use(session_id) as environment:
            return environment.state

    @router.get("/grader")
    @router.post("/grader")
    async def grader(session_id: SessionId) -> Graded:
        """The finished episode's score, and the reasons for it."""
        async with sessions.use(session_id) as environment:
            episode = environment.episode
            score, grade = episode.observation.task_score, episode.observation.grade
            if score is None or grade is None:
                raise HTTPException(409, "The episode has not ended. Send a finish action first.")
            return Graded(task_score=score, grade=grade, sim_seconds=episode.sim_seconds)

    return router


about_routes = APIRouter(tags=["About"])


async def home() -> dict[str, Any]:
    """What this is, and where to start. It stands in for the demo."""
    return {
        "name": NAME,
        "version": VERSION,
        "description": DESCRIPTION,
        "start": [
            "POST /reset to be paged.",
            "POST /step with a shell command, as {command}, until the host is well.",
            "POST /step with {action_type: finish, verdict: fixed, summary} to be graded.",
        ],
        "tasks": "/tasks",
        "docs": "/docs",
    }


@about_routes.get("/tasks")
async def tasks(request: Request) -> dict[str, Any]:
    """The tasks, the error types that a diagnosis may name, the schema of an action, and the backend."""
    return listing() | {"backend": request.app.state.backend}
