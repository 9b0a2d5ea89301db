"""Model versions, which one is active, and the lab's settings for each."""
