"""Agents: the expert, the baselines, any chat model and the team, with the prompt and the parser of replies.

An agent sees observations only. It may use `faults`, for the expert's knowledge, and `common`.
"""
