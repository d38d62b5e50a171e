"""A warning from one draw: resample its test sets, with the models frozen, and see whether a claim still holds."""
