"""A scene as arrays, and its exact validation."""
