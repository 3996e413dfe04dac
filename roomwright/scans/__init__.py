"""Geometry on measured points: cleaning, framing, registering, borrowing and meshing."""
