"""Decides which scans are provably of one shape, and lends each what the others and its mirror image saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from roomwright.scans.cloud import Cloud, Motion
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Prior
from roomwright.scans.frame import facing_yaw
from roomwright.scans.register import Match, best_match, mirror_matches, refined


def is_same_shape(match: Match) -> bool:
    return match.agreement > 0.1 and match.conflict < 0.25 * match.agreement and match.surprise < 0.4


def is_symmetry(match: Match) -> bool:
    return match.conflict < 0.01 + 0.1 * match.agreement and match.surprise < 0.4


def guess(prior: Prior, cloud: Cloud, yaw: float) -> Evidence:
    """A quick guess at the shape of a cloud that is square to the axes at `yaw`."""
    return Evidence(cloud, prior.complete([cloud.points], [facing_yaw(cloud.points, yaw)], 2)[0])


def with_images(seen: Evidence, cloud: Cloud, mirrors: Sequence[Motion]) -> Cloud:
    """`cloud` and the parts of its mirror images that `seen` admits."""
    for mirror in mirrors:
        cloud = Cloud.joined([cloud, seen.admitted(cloud.moved(mirror))])
    return cloud


@dataclass(frozen=True)
class Design:
    """One shape: the motion onto it of each scan that shows it, its mirror planes, and all that those together show."""

    members: dict[int, Motion]
    mirrors: list[Motion]
    whole: Evidence

    @classmethod
    def of(cls, prior: Prior, members: dict[int, Motion], seen: Evidence) -> "Design":
        mirrors = [match.motion for match in mirror_matches(seen) if is_symmetry(match)]
        if not mirrors:
            return cls(members, [], seen)
        return cls(members, mirrors, guess(prior, with_images(seen, seen.cloud, mirrors), mirrors[0].yaw / 2))

    def lend(self, index: int, scans: Sequence[Evidence]) -> Cloud:
        """A member's own points and all that it may borrow, in its own coordinates."""
        own, back = scans[index], self.members[index].inverse()
        others = [
            scans[other].cloud.moved(back.after(motion)) for other, motion in self.members.items() if other != index
        ]
        cloud = Cloud.joined([own.cloud, *map(own.admitted, others)])
        return with_images(own, cloud, [back.after(mirror).after(self.members[index]) for mirror in self.mirrors])

    def yaw_of(self, index: int) -> float:
        return self.whole.field.frame.yaw - self.members[index].yaw


def _pooled(prior: Prior, members: dict[int, Motion], scans: Sequence[Evidence], yaw: float) -> Design:
    cloud = Cloud.joined([scans[index].cloud.moved(motion) for index, motion in members.items()])
    return Design.of(prior, members, guess(prior, cloud.evened(0.008 * scans[next(iter(members))].size), yaw))


def designs(prior: Prior, scans: Sequence[Evidence], tick: Callable[[], None]) -> list[Design]:
    """The scans sorted into shapes. Each shape grows from its best scan, so a poor one is matched against several."""
    alone = {}
    for index, scan in enumerate(scans):
        tick()
        alone[index] = Design.of(prior, {index: Motion()}, scan)
    waiting = sorted(alone, key=lambda index: -len(alone[index].whole.samples) * scans[index].size ** 2)
    found = []
    while waiting:
        design = alone[waiting.pop(0)]
        while True:
            joining = {}
            for index in waiting:
                tick()
                if is_same_shape(match := best_match(design.whole, alone[index].whole)):
                    joining[index] = match.motion
            if not joining:
                break
            waiting = [index for index in waiting if index not in joining]
            design = _pooled(prior, design.members | joining, scans, design.whole.field.frame.yaw)
        found.append(design)
    return found
