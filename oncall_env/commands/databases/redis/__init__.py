"""redis-cli, and the commands that it can send."""
