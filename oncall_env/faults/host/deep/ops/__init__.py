"""Deep incidents of configuration, traffic and people, one to a file."""
