"""Exports for physics engines."""
