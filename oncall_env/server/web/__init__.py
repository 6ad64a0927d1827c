"""The demo: a page where people take an incident themselves, or watch agents take it."""
