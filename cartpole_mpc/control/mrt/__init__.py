"""Model reference tracking: a measurement in, a command out."""
