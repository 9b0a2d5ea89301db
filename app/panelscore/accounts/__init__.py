"""Users, sessions, API keys and who may do what."""
