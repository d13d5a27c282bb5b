"""Judging a run as it goes: its metrics, its verdict and the reasons for it."""
