"""psql and PostgreSQL's other tools, and what the host's server answers them."""
