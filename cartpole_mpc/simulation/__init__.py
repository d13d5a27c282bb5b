"""Simulated plants, their sensors, the one-process loop and sweeps."""
