"""Study files: their schema, YAML and settings."""
