"""Debian's packages: which are installed, and the commands that ask after them."""
