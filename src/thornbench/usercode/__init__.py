"""The user's own code: where it is, what it names, and whether it has changed."""
