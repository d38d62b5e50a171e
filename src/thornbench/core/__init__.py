"""The plain values, errors and limits that every layer shares."""
