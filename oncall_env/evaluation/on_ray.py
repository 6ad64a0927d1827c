"""Spreading a run over a Ray cluster. Each of its workers plays a batch at a time."""

from collections.abc import Generator, Sequence

from oncall_env.common.protocol import Setup
from oncall_env.common.version import VERSION
from oncall_env.evaluation.runs import Runs
from oncall_env.evaluation.transcripts import Transcript

_SMALLEST_BATCH = 8
_RAY_RETRIES = 5  # of a batch whose worker died


class WorkersFailed(Exception):
    """What has been played is kept, and the same run takes up the rest."""


def _batches(setups: Sequence[Setup], concurrency: int) -> list[Sequence[Setup]]:
    size = max(_SMALLEST_BATCH, concurrency)
    return [setups[start : start + size] for start in range(0, len(setups), size)]


def on_ray(
    address: str, runner: Runs, setups: Sequence[Setup], concurrency: int
) -> Generator[Transcript, None, None]:
    """Ray plays a lost batch again, and hands over each batch's result once."""
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level="ERROR")
        play = ray.remote(max_retries=_RAY_RETRIES)(_play_same_version)
        waiting = [
            play.remote(VERSION, runner, batch, concurrency) for batch in _batches(setups, concurrency)
        ]
        while waiting:
            (batch,), waiting = ray.wait(waiting)
            yield from ray.get(batch)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise WorkersFailed(f"Ray at {address} failed: {error}") from error
    finally:
        ray.shutdown()


def _play_same_version(
    version: str, runner: Runs, batch: Sequence[Setup], concurrency: int
) -> list[Transcript]:
    if version != VERSION:
        raise WorkersFailed(f"a worker has version {VERSION} of oncall-env, and this machine has {version}")
    return list(runner.run_all(list(batch), concurrency))
