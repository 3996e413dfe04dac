"""The image and text conditions of a batch of scans, as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwright.models.config import IMAGE_WIDTH, OUTLINE_SIDE, PATCHES, TEXT_WIDTH
from roomwright.scans.cameras import Camera
from roomwright.scans.frame import Array, Frame
from roomwright.scans.hints import Hints


def point_mask(camera: Camera, points: Array) -> Array:
    """1 in each pixel of a close-up that a point falls in."""
    mask = np.zeros((OUTLINE_SIDE + 2,) * 2, np.float32)
    columns, rows = (camera.project(points)[0] * OUTLINE_SIDE + 1).clip(0, OUTLINE_SIDE + 1).astype(int).T
    mask[rows, columns] = 1
    return mask[1:-1, 1:-1]


def _stacked(arrays: Sequence[Array | np.ndarray], *shape: int) -> Tensor:
    return torch.from_numpy(np.array(arrays)).float().reshape(-1, *shape)


@dataclass(frozen=True)
class Cues:
    """The views of all the scans, each with its `owner` and its camera in that scan's unit cube, and a text a scan.

    A scan without a description has a text of zeros.
    """

    features: Tensor
    pixels: Tensor
    masks: Tensor
    positions: Tensor
    lenses: Tensor
    owner: Tensor
    texts: Tensor

    @classmethod
    def of(cls, hints: Sequence[Hints], scans: Sequence[Array], frames: Sequence[Frame]) -> "Cues":
        owned = [(owner, view) for owner, known in enumerate(hints) for view in known.views]
        cameras = [view.camera.moved(frames[owner].to_unit) for owner, view in owned]
        side = OUTLINE_SIDE
        return cls(
            _stacked([view.features for _, view in owned], PATCHES, PATCHES, IMAGE_WIDTH),
            _stacked([view.pixels for _, view in owned], side, side, 4).permute(0, 3, 1, 2) / 255,
            _stacked([point_mask(view.camera, scans[owner]) for owner, view in owned], 1, side, side),
            _stacked([camera.position for camera in cameras], 1, 3),
            _stacked([camera.lens for camera in cameras], 3, 3),
            torch.tensor([owner for owner, _ in owned], dtype=torch.long),
            _stacked([np.zeros(TEXT_WIDTH) if known.text is None else known.text for known in hints], TEXT_WIDTH),
        )

    def to(self, device: torch.device) -> "Cues":
        return Cues(*(tensor.to(device) for tensor in vars(self).values()))

    def _offsets(self, side: int) -> Tensor:
        steps = (torch.arange(side, device=self.positions.device) + 0.5) / side
        return torch.cartesian_prod(steps, steps, steps) - self.positions

    def lifted(self, maps: Tensor, side: int) -> Tensor:
        """What each view's map shows at side³ places in the cube: [views, places, channels]."""
        with torch.autocast(maps.device.type, enabled=False):
            local = self._offsets(side) @ self.lenses.inverse()
            spots = local[..., :2] * (2 / local[..., 2:].clamp(min=1e-6)) - 1
            return functional.grid_sample(maps.float(), spots[:, None], align_corners=False)[:, :, 0].mT

    def rays(self, side: int) -> Tensor:
        """The Plücker coordinates of each view's rays through the same places."""
        ways = functional.normalize(self._offsets(side), dim=-1)
        return torch.cat([ways, 2 * torch.linalg.cross((self.positions - 0.5).expand_as(ways), ways)], -1)
