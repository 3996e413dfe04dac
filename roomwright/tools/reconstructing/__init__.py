"""The parts of reconstruct_group that need torch and trimesh, which load only when it is called."""
