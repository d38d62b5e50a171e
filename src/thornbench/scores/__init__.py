"""Runs made elsewhere, long or wide, read into the long table."""
