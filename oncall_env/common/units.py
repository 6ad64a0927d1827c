"""Units of size and time."""

KB = 1024
MB = 1024 * KB
GB = 1024 * MB

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
