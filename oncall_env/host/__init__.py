"""A simulated Linux host: files, processes, systemd, cron, the network, and the programs that run on it.

It may use only `common`, and knows nothing of tasks or rewards. From the bottom up, it holds:

- data and parsers that need no host, such as `filesystem`, `unit_files`, `crontabs` and `site`;
- the running host: `machine`, `processes`, `program`, `systemd` with its parts, `cron`, `memory` and
  `network`. These import each other, because the host holds its processes, and a process runs a program that
  acts on the host;
- what uses a whole host: `programs`, `procfs`, `power` and `provision`. The host reaches the first two only
  through the `software` that it is given.
"""
