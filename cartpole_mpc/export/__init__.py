"""The controller as a C library for a microcontroller."""
