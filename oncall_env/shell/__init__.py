"""A bash interpreter on a simulated filesystem, and the limits on a command line.

It may use `host` and `common`, and is given its commands. Nothing else imports bashkit.
"""
