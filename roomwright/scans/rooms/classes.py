"""What the segmenter can call a point: a part of the building, clutter, or a piece of furniture."""

# A fixture is fastened to the building and is not furniture: a radiator, picture, beam, stair or open door leaf.
BACKGROUND = ("floor", "wall", "ceiling", "door", "window", "curtain", "fixture", "clutter")
FLOOR, WALL, CEILING, DOOR, WINDOW, CURTAIN, FIXTURE, CLUTTER = range(len(BACKGROUND))

# Categories of the catalogue, by kind. A piece is first given a kind, and then the likeliest category of that kind.
KINDS = {
    "seat": ("chair", "office_chair", "armchair", "stool", "bench", "ottoman"),
    "sofa": ("sofa", "corner_sofa"),
    "table": ("table", "round_table", "desk", "coffee_table", "side_table"),
    "bed": ("double_bed", "single_bed", "bunk_bed", "crib"),
    "storage": (
        *("cabinet", "wardrobe", "nightstand", "tv_stand", "bookcase", "base_cabinet", "kitchen_island"),
        *("fridge", "washing_machine", "wall_cabinet"),
    ),
    "bathroom": ("toilet", "basin", "bathtub"),
    "other": ("bin", "plant", "floor_lamp", "piano"),
    "small": ("monitor", "tv", "table_lamp", "microwave"),
}
CATEGORIES = tuple(category for categories in KINDS.values() for category in categories)
CLASSES = BACKGROUND + CATEGORIES
OFF_THE_FLOOR = (*KINDS["small"], "wall_cabinet")
