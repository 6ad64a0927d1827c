"""The clients of PostgreSQL and Redis, and their sessions with a host's servers."""
