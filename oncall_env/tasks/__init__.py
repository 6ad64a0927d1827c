"""Which incident a setup stands for: the catalogue, its published listing, designed specs, and the staging of
an incident.

It may use `faults` and all below it.
"""
