"""A simulated service cluster. Requests flow through it; logs, metrics and traces are views of that flow.

It may use `common`. Only `workstation`, the operator's machine, uses `host`.
"""
