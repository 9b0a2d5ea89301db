"""The lab's models: their versions, which one is active, and the settings that score with it."""
