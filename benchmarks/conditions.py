"""Scores single scans of pieces that were never trained on, with and without text, images and scanner positions.

    python benchmarks/conditions.py [CHECKPOINT]

Needs the `train` and `conditions` extras, and Debian's sweethome3d-furniture.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data
import trimesh
from PIL import Image
from reconstruction import LIBRARIES, UNDECIMATED, held_out_pieces

from roomwright.formats.photos import reframed
from roomwright.models.encoders import CLOSE_UP_SIDE, encoded_texts, encoded_view
from roomwright.models.prior import ModelPrior, load_prior
from roomwright.scans.cameras import Camera
from roomwright.scans.cleaning import cleaned
from roomwright.scans.frame import Array, turn
from roomwright.scans.hints import Hints, View
from roomwright.scans.pipeline import Scan, reconstruct
from roomwright.training import simulate, studio
from roomwright.training.descriptions import described
from roomwright.training.evaluation import Subject
from roomwright.training.raycast import Caster

SCANS_EACH = 3
PHOTO_SIZE = (320, 240)
BASELINE = "Points alone"


def box_prop(box: simulate.Box) -> studio.Prop:
    yaw, low, high = box
    caster = Caster(trimesh.creation.box(high - low))
    return studio.Prop(caster, caster.metres, yaw, turn(np.append((low + high)[:2] / 2, low[2]), yaw))


@dataclass
class Trial:
    """One scan of a piece, and the means to photograph it."""

    subject: Subject
    others: list[Subject]
    rng: simulate.Random

    def __post_init__(self) -> None:
        self.sweep = simulate.sweep(self.subject.shape, self.rng)
        points, self.truth = self.subject.placed(self.sweep.points, self.rng)
        self.cloud = cleaned(points)

    def view(self, position: Array, shown: Subject, boxes: list[simulate.Box], degrees_out: float = 0) -> View:
        """A whole photograph of `shown` standing where the scanned piece does, cut as the tool cuts it."""
        rng, caster = self.rng, shown.caster
        props = studio.clutter(caster, [other.caster for other in self.others], position, rng)
        pose, intrinsics = studio.aimed(position, caster.extents * (0, 0, 0.5), PHOTO_SIZE, rng)
        camera = Camera.posed(pose, intrinsics, PHOTO_SIZE)
        photo = studio.photograph(caster, [*props, *map(box_prop, boxes)], camera, PHOTO_SIZE, rng)[0]
        return self.cut(photo, Camera(position, turn(camera.lens, np.radians(degrees_out))).moved(self.truth.place))

    def cut(self, photo: np.ndarray, taken_by: Camera) -> View:
        close_up = Camera.close_up(taken_by.position, self.cloud.points)
        return encoded_view(close_up, reframed(Image.fromarray(photo), taken_by, close_up, CLOSE_UP_SIDE))

    def settings(self) -> Iterator[tuple[str, Hints]]:
        subject, rng, sweep = self.subject, self.rng, self.sweep
        kin = [other for other in self.others if other.piece.family == subject.piece.family]
        rest = [other for other in self.others if other not in kin]
        relative, stranger = kin[rng.integers(len(kin))], rest[rng.integers(len(rest))]
        around = [studio.viewpoint(subject.caster, at, rng) for at in rng.uniform(0, 2 * np.pi, 3)]
        views = [self.view(position, subject, []) for position in around]
        text, wrong_text = encoded_texts([described(subject.shape, rng), described(stranger.shape, rng)])
        yield BASELINE, Hints()
        yield "Text", Hints(text=text)
        yield "Images", Hints(views)
        yield "Images and text", Hints(views, text)
        yield (
            "Text, and images of another piece of its kind",
            Hints([self.view(at, relative, []) for at in around], text),
        )
        yield "Text, and images of another kind of piece", Hints([self.view(at, stranger, []) for at in around], text)
        yield "Another kind of piece's text", Hints(text=wrong_text)
        unrelated = [skimage.data.astronaut(), skimage.data.coffee(), skimage.data.chelsea()]
        yield (
            "Unrelated real photographs",
            Hints([self.cut(p, v.camera) for p, v in zip(unrelated, views, strict=True)]),
        )
        yield "One image", Hints(views[:1])
        yield (
            "Images from the scanner's own places",
            Hints([self.view(at, subject, sweep.boxes) for at in sweep.cameras]),
        )
        yield "Images with poses 2° out", Hints([self.view(at, subject, [], rng.choice([-2, 2])) for at in around])
        yield "Scanner positions", Hints(stations=self.truth.place(sweep.cameras))


def measure(subjects: list[Subject], prior: ModelPrior, scans_each: int, only: list[str]) -> None:
    scores, kept = defaultdict(list), defaultdict(list)
    for number, subject in enumerate(subjects):
        for scan in range(scans_each):
            trial = Trial(subject, [s for s in subjects if s is not subject], np.random.default_rng([number, scan]))
            for name, hints in trial.settings():
                if only and name not in [BASELINE, *only]:
                    continue
                views = [view for view in hints.views if prior.recognises(trial.cloud.points, view)]
                kept[name] += [True] * len(views) + [False] * (len(hints.views) - len(views))
                (result,) = reconstruct(
                    prior, [Scan(trial.cloud, Hints(views, hints.text, hints.stations))], UNDECIMATED
                )
                scores[name].append(trial.truth.score_mesh(result.placed, result.faces))
        print(subject.piece.name, file=sys.stderr, flush=True)
    print("| | Chamfer | Gain | Scans over 10% worse | F at 2 | Images used |\n|---|---|---|---|---|---|")
    baseline = np.array(scores[BASELINE])[:, 0]
    for name, rows in scores.items():
        chamfer, *_, f2 = np.array(rows).T
        # The scans of one piece are not independent, so the standard error is over pieces.
        gains = (baseline - chamfer).reshape(len(subjects), -1).mean(1) / baseline.mean()
        gain = f"{gains.mean():.1%} ± {100 * gains.std(ddof=1) / len(gains) ** 0.5:.1f}"
        worse, used = (chamfer > 1.1 * baseline).sum(), f"{np.mean(kept[name]):.0%}" if kept[name] else ""
        print(f"| {name} | {chamfer.mean():.3f} | {gain} | {worse} of {len(rows)} | {f2.mean():.1f} | {used} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, nargs="?", help="weights to score instead of the packaged ones")
    parser.add_argument("--libraries", type=Path, default=LIBRARIES, help="the folder of Sweet Home 3D's .sh3f files")
    parser.add_argument("--scans", type=int, default=SCANS_EACH, help="of each piece (default %(default)s)")
    parser.add_argument("--only", nargs="*", default=[], help="the names of the rows to measure (default all)")
    options = parser.parse_args()
    measure(
        [Subject(piece) for piece in held_out_pieces(options.libraries)],
        load_prior(options.checkpoint),
        options.scans,
        options.only,
    )
