"""`python -m roomwright.demo.sample` simulates the demo's scans again. Unlike the demo, it needs the `train` extra."""

from typing import Any

import numpy as np

from roomwright.demo.chairs import MILLIMETRE, SAMPLE
from roomwright.training.evaluation import Subject
from roomwright.training.pieces import FIRST_HELD_OUT_STYLE, catalogue_piece

SEATS = [(x, y, yaw) for y, yaw in [(1.15, 0.0), (2.85, np.pi)] for x in (1.8, 2.5, 3.2)]
TRUE_POINTS = 4000


def write_sample() -> None:
    """Scans of a design that the model never trained on, with its true surface and where each copy stood."""
    chair, rng = Subject(catalogue_piece("dining_chair", "chair", FIRST_HELD_OUT_STYLE)), np.random.default_rng(0)
    clouds, poses = {"surface": chair.surface[0][:TRUE_POINTS] * chair.shape.metres}, []
    for number, (x, y, yaw) in enumerate(SEATS, 1):
        poses.append((x, y, yaw + rng.normal(0, 0.2)))
        clouds[f"chair_{number}"] = chair.scan(rng, pose=poses[-1])[0]
    arrays: dict[str, Any] = {name: np.rint(points / MILLIMETRE).astype(np.int16) for name, points in clouds.items()}
    np.savez_compressed(SAMPLE, poses=poses, **arrays)


if __name__ == "__main__":
    write_sample()
