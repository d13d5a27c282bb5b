"""The task file: schema, defaults and validation."""
