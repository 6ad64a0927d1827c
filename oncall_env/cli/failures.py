"""Turns what a user can put right into one line and an exit status, in place of a traceback."""

import sys
from collections.abc import Callable

from pydantic import ValidationError

from oncall_env.tasks.catalogue import HeldOut, UnknownTask
from oncall_env.tasks.specs import BadSpec


class Refusal(Exception):
    """The command cannot go ahead as it was given."""


def exit_status(program: str, run: Callable[[], int]) -> int:
    try:
        return run()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `oncall-env tasks | head`
        return 141
    except ValidationError as error:
        message = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
    except (Refusal, BadSpec, HeldOut, UnknownTask, OSError) as error:
        message = str(error)
    print(f"{program}: {message}", file=sys.stderr)
    return 2
