"""A simulated service cluster. Requests flow through it; logs, metrics and traces are views of that flow.

It may use `common`. Only `workstation`, the operator's machine, uses `host`. From the bottom up, it holds:

- `objects`, `programs` and `state`: what a cluster is at one moment. The last two import each other, because
  the state holds each workload's program, and a program's features read the state;
- what is worked out from a state (`flow`, `traces`), and what changes one (`kubelet`, `controllers`);
- `world`, which adds the past and the passing of time;
- what uses a whole cluster: `operations`, `features`, `logs`, `monitoring` and `provision`.
"""
