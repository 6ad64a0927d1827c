"""Shell patterns that an agent gives to commands and programs."""

from fnmatch import fnmatchcase

MAX_GLOB = 1024  # characters; compiling one can take time as the square of its length


def matches_glob(name: str, pattern: str) -> bool:
    return len(pattern) <= MAX_GLOB and fnmatchcase(name, pattern)
