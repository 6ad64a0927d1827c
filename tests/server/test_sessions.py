import asyncio
from types import SimpleNamespace

import pytest

from oncall_env.env.environment import NoEpisode
from oncall_env.server.sessions import ServerFull, Sessions

pytestmark = pytest.mark.anyio


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def sessions(clock):
    return Sessions(capacity=2, idle_seconds=60, clock=lambda: clock.now)


async def start(sessions, name):
    async with sessions.use(name, create=True) as environment:
        environment.reset(seed=1)
        return environment


async def is_playing(sessions, name):
    async with sessions.use(name) as environment:
        return environment.playing


async def test_an_idle_session_expires_and_gives_its_place_back(sessions, clock):
    await start(sessions, "busy")
    idle = await start(sessions, "idle")
    clock.now = 50
    assert await is_playing(sessions, "busy")
    clock.now = 100
    await start(sessions, "new")
    assert [await is_playing(sessions, name) for name in ("busy", "idle", "new")] == [True, False, True]
    with pytest.raises(NoEpisode):
        idle.step({"command": "ls"})


async def test_asking_about_an_unknown_session_takes_no_place(sessions):
    await start(sessions, "a")
    await start(sessions, "b")
    assert not await is_playing(sessions, "c")
    assert await is_playing(sessions, "a")


async def test_a_session_in_use_neither_expires_nor_gives_way(sessions, clock):
    async with sessions.use("slow", create=True) as environment:
        clock.now = 1000
        await start(sessions, "other")
        with pytest.raises(ServerFull):
            await start(sessions, "third")
        assert not environment.reset().done


async def test_requests_take_turns_within_a_session_but_not_across_sessions(sessions):
    events = []

    async def request(name, label):
        async with sessions.use(name, create=True):
            events.append(f"{label} in")
            await asyncio.sleep(0)
            events.append(f"{label} out")

    await asyncio.gather(request("a", "first"), request("a", "second"), request("b", "other"))
    assert events.index("other in") < events.index("first out") < events.index("second in")
