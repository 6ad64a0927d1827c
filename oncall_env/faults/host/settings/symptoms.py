"""What the programs log when a setting is wrong, as regular expressions."""

import re
from functools import cache

from oncall_env.host.programs.proxies import PROXIES
from oncall_env.host.programs.redis import limits
from oncall_env.host.programs.service.phrases import CANNOT_START, FAILED, GIVING_UP, phrase_pattern
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.runtime import error_pattern

NO_SLOTS = "remaining connection slots are reserved|too many clients already"
STATEMENT_TIMEOUT = "canceling statement due to statement timeout"
NO_ROOM_TO_SORT = "temporary file size exceeds"
READ_ONLY = "in a read-only transaction"
IDLE_TIMEOUT = "due to idle-session timeout"
NO_RULE = "no pg_hba.conf entry|pg_hba.conf rejects|(?:Ident|Pam|Ldap|Gss|Radius) authentication failed"
TOO_MANY_CLIENTS, OUT_OF_MEMORY = map(re.escape, (limits.TOO_MANY_CLIENTS, limits.OUT_OF_MEMORY))
# What a service logs before an error
FAILURE = r"(?:{}|{}|{} after \d+s): ".format(*map(phrase_pattern, (CANNOT_START, FAILED, GIVING_UP)))

_OF_A_START = (
    "contains errors|could not (?:load|create|map|open) |is not accessible|Invalid data directory"
    "|[Ii]nvalid (?:value|line|port)|FATAL CONFIG FILE ERROR|Could not create server TCP|Can't open or create"
    r"|\[emerg\]|\[ALERT\]"
)
_OF_A_SERVICE = (Error.BAD_SETTING, Error.CANNOT_LISTEN, Error.MISSING_FILE)


@cache
def symptoms() -> tuple[str, ...]:
    """One for each kind."""
    at_a_proxy = (key.symptom for proxy in PROXIES.values() for key in proxy.limits.values())
    return (FAILURE, _OF_A_START, *map(error_pattern, _OF_A_SERVICE), *at_a_proxy)
