"""Screws, chains, URDF, Jacobians and singularities. NumPy and SciPy only."""
