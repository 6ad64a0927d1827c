"""A simulated Linux host: files, processes, systemd, cron, the network, and the programs that run on it.

It may use only `common`, and knows nothing of tasks or rewards.
"""
