"""Plans, elevations, 3D pictures and the viewer."""
