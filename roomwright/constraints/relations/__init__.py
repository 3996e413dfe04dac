"""Each relation kind once: its fields, its traits, and the constraints that it stands for."""
