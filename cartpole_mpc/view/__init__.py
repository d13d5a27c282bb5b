"""Recordings, reports and the dashboard."""
