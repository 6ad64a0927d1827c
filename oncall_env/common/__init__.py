"""What every package shares: the protocol's messages, random streams, units, times, settings and the version.

It uses no other package of ours.
"""
