"""Grading: what became of the system, what counts as evidence, and what both are worth.

It may use `tasks` and all below it. No grader knows a fault's name.
"""
