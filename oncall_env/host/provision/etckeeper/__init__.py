"""The history of a host's settings: edits are noted as it is staged, and become commits when git asks."""
