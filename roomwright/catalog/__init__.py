"""Furniture categories, their usual sizes, and parametric meshes in seeded styles."""
