"""Settings, the database, the write path and jobs."""
