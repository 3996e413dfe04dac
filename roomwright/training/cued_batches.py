"""Batches whose scans come with photographs and descriptions: some dropped, some a little off, and some wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from roomwright.models.cues import Cues
from roomwright.scans.hints import MOST_VIEWS, Hints, View
from roomwright.training.batches import Batch, BatchMaker
from roomwright.training.shapes import Album, Shape
from roomwright.training.simulate import Random
from roomwright.training.variants import Variant

WRONG_TEXT_SHARE = 0.08
# How far a photograph's pose may be out, as a share of the close-up.
POSE_ERROR = 0.012


@dataclass(frozen=True)
class CuedBatch(Batch):
    """Each view has its piece's true outline, and is `genuine` unless the picture is of another piece."""

    cues: Cues
    outlines: Tensor
    genuine: Tensor


class CuedBatchMaker(BatchMaker):
    def __init__(
        self,
        shapes: list[Shape],
        resolution: int,
        negative_share: float,
        albums: Sequence[Album],
        wrong_share: float,
        dropped_share: float,
    ) -> None:
        super().__init__(shapes, resolution, negative_share)
        self.wrong_share, self.dropped_share = wrong_share, dropped_share
        self.albums = {id(shape): album for shape, album in zip(shapes, albums, strict=True)}
        self.families: dict[str, list[Album]] = defaultdict(list)
        for shape, album in zip(shapes, albums, strict=True):
            self.families[shape.family].append(album)

    def variants(self, size: int, rng: Random) -> list[Variant]:
        """Only stretched and mirrored: a camera can follow those, and not a bend."""
        return [Variant(variant.shape, variant.stretch) for variant in super().variants(size, rng)]

    def _impostor(self, shape: Shape, view: View, rng: Random) -> View:
        """The same camera with another picture: half the time of a piece of the same family, from the same side."""
        if rng.random() < 0.5:
            album = self.albums[id(self._pick(rng))]
            index = rng.integers(len(album.positions))
        else:
            album = self.families[shape.family][rng.integers(len(self.families[shape.family]))]
            index = np.linalg.norm(album.positions - view.camera.position, axis=1).argmin()
        return album.view(int(index))._replace(camera=view.camera)

    def _placed(self, view: View, variant: Variant, rng: Random) -> View:
        camera = view.camera.moved(lambda points: points * variant.stretch)
        camera.lens[2] += rng.normal(0, POSE_ERROR * rng.random(), 2) @ camera.lens[:2]
        return view._replace(camera=camera)

    def batch(self, instances: int, group: int, rng: Random) -> CuedBatch:
        examples, outlines, genuine = self.examples(instances, group, rng), [], []
        hints: list[Hints] = []
        for *_, variant in examples:
            album, views = self.albums[id(variant.shape)], []
            # The first scan keeps its views, so that every process has the same gradients to share.
            dropped = bool(hints) and rng.random() < self.dropped_share
            count = 0 if dropped else int(rng.triangular(1, 2, MOST_VIEWS + 1))
            for index in rng.permutation(len(album.positions))[:count]:
                genuine.append(rng.random() >= self.wrong_share)
                view = album.view(index) if genuine[-1] else self._impostor(variant.shape, album.view(index), rng)
                views.append(self._placed(view, variant, rng))
                outlines.append(album.outlines[index, None])
            texts = (self.albums[id(self._pick(rng))] if rng.random() < WRONG_TEXT_SHARE else album).texts
            hints.append(Hints(views, rng.choice(texts) if rng.random() < (0.5 if views else 0.9) else None))
        scans, _, frames, _ = zip(*examples, strict=True)
        return CuedBatch(
            **vars(self.gathered(examples, group)),
            cues=Cues.of(hints, scans, frames),
            outlines=torch.from_numpy(np.array(outlines)) / 255,
            genuine=torch.tensor(genuine).float(),
        )
