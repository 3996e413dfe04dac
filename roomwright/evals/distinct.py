"""Whether a layout really differs from each of thousands of others."""

import numpy as np

from roomwright.geometry.boxes import Array
from roomwright.schemas.scene import Scene

Poses = dict[str, list[float]]  # x, y, z and yaw by id
MOVED, TURNED = 0.5, 45  # metres and degrees


class Distinct:
    """Two layouts differ if `share` of the objects have nothing of their kind in the same place and direction.

    Swapping two like chairs changes nothing, and neither does turning a round table.
    """

    def __init__(self, scene: Scene, share: float) -> None:
        self._items, self._share = scene.objects, share
        kinds = [(item.category, *item.size, item.shape, item.mesh) for item in scene.objects]
        self._kinds = [np.flatnonzero([kind == other for other in kinds]) for kind in dict.fromkeys(kinds)]
        self._seen, self._count = np.empty((64, 2, len(kinds)), complex), 0

    def __len__(self) -> int:
        return self._count

    def _signature(self, poses: Poses) -> Array:
        """Each object's centre and direction. One that was left out is far away."""
        x, y, _, yaw = np.array([poses.get(item.id, [1e9, 0, 0, 0]) for item in self._items]).T
        turns = np.array([item.shape != "round" for item in self._items])
        return np.stack([x + 1j * y, np.exp(1j * np.radians(yaw) * turns)])

    def is_new(self, poses: Poses) -> bool:
        (centre, heading), needed = self._signature(poses), self._share * len(self._items) - 1e-9
        close, changed = np.arange(self._count), np.zeros(self._count, int)
        for alike in self._kinds:
            for number in alike:
                centres, headings = self._seen[close[:, None], 0, alike], self._seen[close[:, None], 1, alike]
                turned = (headings * heading[number].conjugate()).real < np.cos(np.radians(TURNED))
                changed += ((abs(centres - centre[number]) > MOVED) | turned).all(1)
                close, changed = close[changed < needed], changed[changed < needed]
                if not len(close):
                    return True
        return False

    def add(self, poses: Poses) -> None:
        if self._count == len(self._seen):
            self._seen = np.concatenate([self._seen, self._seen])
        self._seen[self._count] = self._signature(poses)
        self._count += 1
