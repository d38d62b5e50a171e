"""The built-in network and its two engines."""
