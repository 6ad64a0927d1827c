"""Log triage: each task is a kind of graph, in which one service has a fault."""
