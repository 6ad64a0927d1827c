"""How the application and other people's jobs use PostgreSQL and Redis. The state is `Host.stored`."""
