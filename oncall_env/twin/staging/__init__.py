"""Staging an incident on a guest, from what the simulator did. Nothing here knows a fault by name."""
