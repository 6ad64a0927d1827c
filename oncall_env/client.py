"""The typed OpenEnv client, under the names that OpenEnv's discovery looks for."""

from typing import Any

from oncall_env.common.extras import naming_extras

with naming_extras():
    from openenv.core.client_types import StepResult
    from openenv.core.env_client import EnvClient

    from oncall_env.env.models import AnyAction, OncallAction, OncallObservation, OncallState, plain_action

__all__ = ["OncallAction", "OncallEnv", "OncallObservation"]


class OncallEnv(EnvClient[AnyAction, OncallObservation, OncallState]):
    """One session on a server, over a WebSocket. Use it with `with` or `async with`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # While a model's call blocks the event loop, the answer to a ping would be read too late.
        options.setdefault("websocket_ping_timeout_s", None)
        super().__init__(*arguments, **options)

    def _step_payload(self, action: AnyAction) -> dict[str, Any]:
        return plain_action(action).model_dump()

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[OncallObservation]:
        outcome = {"reward": payload["reward"], "done": payload["done"]}
        # A newer server may send fields that this client does not know.
        observation = OncallObservation.model_validate(payload["observation"] | outcome, extra="ignore")
        return StepResult(observation=observation, **outcome)

    def _parse_state(self, payload: dict[str, Any]) -> OncallState:
        return OncallState.model_validate(payload)
