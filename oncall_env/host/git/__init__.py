"""Git repositories with one branch and no merges. They know nothing of a host but its files."""
