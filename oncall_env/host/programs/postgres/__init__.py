"""PostgreSQL."""

from oncall_env.host.programs.postgres.server import (
    CONTROL_FILE,
    EXECUTABLE,
    PID_FILE,
    PROTOCOL,
    ROLES_FILE,
    TABLES,
    VERSION,
    VERSION_FILE,
    Postgres,
    log_line,
    password_hash,
)
from oncall_env.host.programs.postgres.startup import start
from oncall_env.host.programs.postgres.wal import NEXT_SEGMENT, SEGMENT_SIZE, SLOTS

__all__ = [
    "CONTROL_FILE",
    "EXECUTABLE",
    "NEXT_SEGMENT",
    "PID_FILE",
    "PROTOCOL",
    "ROLES_FILE",
    "SEGMENT_SIZE",
    "SLOTS",
    "TABLES",
    "VERSION",
    "VERSION_FILE",
    "Postgres",
    "log_line",
    "password_hash",
    "start",
]
