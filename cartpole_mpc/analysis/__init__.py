"""A run as data: its recording, its verdict and its diagnosis."""
