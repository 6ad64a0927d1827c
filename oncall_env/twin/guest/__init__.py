"""A contained Debian machine: its image, its limits, its launch and its shell. It knows of no incident."""
