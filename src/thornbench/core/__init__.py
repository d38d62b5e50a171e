"""The plain values, errors and limits that every other package uses."""
