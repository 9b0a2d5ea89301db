"""What a study report says, a module a subject."""
