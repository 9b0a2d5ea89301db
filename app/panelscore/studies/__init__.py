"""Training, validating and comparing in the browser, as background jobs."""
