"""Staging: from a scenario and a seed to a broken world and its page, one kind of world per file."""
