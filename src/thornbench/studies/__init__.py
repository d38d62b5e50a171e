"""The ways in: from what the user asks to the long table and its claims."""
