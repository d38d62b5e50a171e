"""Trained models on one test set: their predictions are scored on resamples of its rows."""
