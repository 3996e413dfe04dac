"""Each relation kind once: its fields, and the rows and clear spaces that it demands."""
