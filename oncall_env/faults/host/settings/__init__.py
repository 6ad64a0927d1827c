"""Faults of one setting each. A fault is a row of `faults.tsv`, and a few tasks draw from the rows."""
