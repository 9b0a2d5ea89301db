"""Training, validation and comparison as background jobs."""
