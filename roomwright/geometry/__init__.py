"""Frames, boxes and signed distances, in any array library."""
