"""Deep incidents: hard to find, or to repair without damage."""
