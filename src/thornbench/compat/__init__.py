"""What the release named, kept working."""
