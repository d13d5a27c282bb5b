"""URDF, rigid-body dynamics, integrators, linearisation and noise."""
