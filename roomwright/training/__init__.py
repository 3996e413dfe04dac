"""Simulated scans and the stages that train the reconstruction model."""
