import numpy as np

# Names that the segmenter may fairly give to the pieces of the test room.
NAMES = {"table": ("table", "desk"), "chair": ("chair",), "cabinet": ("cabinet",)}


def saved(workspace, points, name="room"):
    np.save(path := workspace.allowed[0] / f"{name}.npy", points)
    return str(path)


def ids(reply, category):
    return [found["id"] for found in reply["instances"] if found["category"] in NAMES[category]]
