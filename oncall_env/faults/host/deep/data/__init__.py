"""Deep incidents of the database, the cache and the job queue."""
