"""`TextEnv` for other stacks: Gymnasium, Inspect, verifiers and MCP. Each needs the extra of its name.

It may use `evaluation` and all below it.
"""
