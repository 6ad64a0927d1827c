"""SELECT in PostgreSQL's dialect, over rows that are made from the world.

sqlglot parses a statement, and `query` runs its tree. No other engine has PostgreSQL's intervals, arrays and
positions in the WAL, or gives the same order of rows on every machine. What is not known here is refused.
"""
