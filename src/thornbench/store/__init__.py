"""Finished runs on disk, and the evidence on which they are reused."""
