"""From the points of a whole room to its floor, its outline and the things that stand in it."""
