"""The user's own experiment: a function, a command or a notebook, run once for each draw and seed."""
