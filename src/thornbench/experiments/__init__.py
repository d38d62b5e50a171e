"""The user's own function, command or notebook, run once for each draw and seed."""
