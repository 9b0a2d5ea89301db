"""Statistics of right-censored times."""
