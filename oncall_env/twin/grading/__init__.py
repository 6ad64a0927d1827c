"""Reading a verdict from a guest: what the agent changed, whether it serves, and what was harmed."""
