"""Turns what a user can put right into one line and an exit status, in place of a traceback."""

import sys
from collections.abc import Callable

from pydantic import ValidationError

from oncall_env.common.extras import MissingExtra, naming_extras
from oncall_env.evaluation.transcripts import BadTranscript
from oncall_env.responder import CannotTriage
from oncall_env.tasks.catalogue import HeldOut, UnknownTask
from oncall_env.tasks.specs import BadSpec
from oncall_env.training import CannotTrain
from oncall_env.twin import NotOnTwin, TwinUnavailable


class Refusal(Exception):
    """The command cannot go ahead as it was given."""


_CAN_BE_PUT_RIGHT = (
    Refusal,
    BadSpec,
    BadTranscript,
    CannotTrain,
    CannotTriage,
    HeldOut,
    MissingExtra,
    NotOnTwin,
    TwinUnavailable,
    UnknownTask,
    OSError,
)


def exit_status(program: str, run: Callable[[], int]) -> int:
    try:
        with naming_extras():
            return run()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `oncall-env tasks | head`
        return 141
    except ValidationError as error:
        message = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
    except _CAN_BE_PUT_RIGHT as error:
        message = str(error)
    print(f"{program}: {message}", file=sys.stderr)
    return 2
