"""Sweet Home 3D files: a zip of Home.xml and models. Centimetres and radians; the plan's y runs south."""

PROPERTY = "roomwright."  # starts the names of the properties that carry ids and categories through a round trip
