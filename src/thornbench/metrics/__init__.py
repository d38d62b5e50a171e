"""Outcomes, and the metrics and diagnostics that fit each."""
