"""Scores made elsewhere."""
