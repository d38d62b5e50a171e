"""What a long table and its claims come to, before any way of showing it."""
