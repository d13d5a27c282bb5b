"""Fitting a model to recordings, and saying how a rig differs from its model."""
