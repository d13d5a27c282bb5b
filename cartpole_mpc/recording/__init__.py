"""A run on disk: writing it, and reading it back from a bag or a table."""
