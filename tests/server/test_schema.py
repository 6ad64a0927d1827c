"""Requests made up from our own OpenAPI document, valid and not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode

from oncall_env.server.app import create_app


@pytest.mark.long
@pytest.mark.parametrize("mode", GenerationMode)
def test_no_request_gives_a_server_error(scratch, mode):
    schema = schemathesis.openapi.from_asgi("/openapi.json", create_app())
    # /stream would wait for an episode.
    operations = [result.ok() for result in schema.exclude(path="/stream").get_all_operations()]
    with_input = [operation for operation in operations if operation.body or operation.headers]
    assert {"/reset", "/step"} <= {operation.path for operation in with_input}
    for operation in operations if mode is GenerationMode.POSITIVE else with_input:

        @given(operation.as_strategy(generation_mode=mode))
        @settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
        def answers(case):
            assert case.call().status_code < 500

        answers()
