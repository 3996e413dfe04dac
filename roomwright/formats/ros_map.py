"""An occupancy grid as ROS's map_server reads it: a PGM image, and a YAML description."""

import io
import json

import numpy as np
from PIL import Image

from roomwright.meshes.occupancy import occupancy_grid
from roomwright.schemas.scene import Scene

FREE, UNKNOWN, OCCUPIED = 254, 205, 0


def map_files(scene: Scene, stem: str, standing: str) -> dict[str, bytes]:
    """The image and its description, by file name."""
    grid = occupancy_grid(scene)
    pixels = np.where(grid.known, np.where(grid.free, FREE, OCCUPIED), UNKNOWN)
    Image.fromarray(pixels[::-1].astype(np.uint8)).save(image := io.BytesIO(), "PPM")
    fields = {"image": f"{stem}.pgm", "resolution": round(grid.cell, 6), "origin": [*grid.origin, 0.0], "negate": 0}
    fields |= {"occupied_thresh": 0.65, "free_thresh": 0.196, "layout": standing}
    description = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return {f"{stem}.pgm": image.getvalue(), f"{stem}.yaml": description.encode()}
