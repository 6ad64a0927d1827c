"""Holding the simulator to the twin: the same policies, and the same commands, on both."""
