"""Second causes. Any deep incident may have some, which strike only at a restart, a reboot or at night."""
