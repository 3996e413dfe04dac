"""Decides which scans are provably of one design, and pools what they and their mirror images saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from roomwright.scans.cleaning import without_clutter
from roomwright.scans.cloud import Cloud
from roomwright.scans.config import CLUSTERING
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Prior
from roomwright.scans.frame import facing_yaw
from roomwright.scans.registration import Match, assessed, mirror_matches, polished, rough_matches
from roomwright.scans.transform import RigidTransform


def is_same_shape(match: Match) -> bool:
    overlapping = (
        match.agreement > CLUSTERING.least_agreement
        and match.conflict < CLUSTERING.conflict_per_agreement * match.agreement
        and match.surprise < CLUSTERING.most_surprise
    )
    coinciding = (
        match.agreement > max(CLUSTERING.coinciding_agreement, match.conflict)
        and match.surprise < CLUSTERING.coinciding_surprise
        and match.adrift < CLUSTERING.coinciding_adrift
    )
    return (overlapping or coinciding) and match.buried < CLUSTERING.match_buried


def is_symmetry(match: Match) -> bool:
    return (
        match.agreement > CLUSTERING.mirror_agreement
        and match.conflict < CLUSTERING.mirror_conflict + CLUSTERING.mirror_conflict_per_agreement * match.agreement
        and match.adrift < CLUSTERING.mirror_adrift
        and match.buried < CLUSTERING.most_buried
    )


def proven_mirrors(seen: Evidence) -> list[RigidTransform]:
    """Most furniture has one mirror plane. A second needs firmer proof: a desk's back is only nearly like its front."""
    first, second = mirror_matches(seen)
    firm = second.agreement > CLUSTERING.second_mirror_agreement and second.adrift < CLUSTERING.second_mirror_adrift
    return [match.transform for match in ([first, second] if firm else [first]) if is_symmetry(match)]


def guessed(prior: Prior, cloud: Cloud, yaw: float) -> Evidence:
    """A cloud that is square to the axes at `yaw`, with its mean shape."""
    return Evidence(cloud, prior.guess(cloud.points, facing_yaw(cloud.points, yaw))[0])


def with_images(seen: Evidence, cloud: Cloud, mirrors: Sequence[RigidTransform]) -> Cloud:
    """`cloud` and the parts of its mirror images that `seen` admits."""
    for mirror in mirrors:
        cloud = Cloud.joined([cloud, seen.admitted(cloud.moved(mirror))])
    return cloud


class Member(NamedTuple):
    """A scan, and the transform that lays it on its cluster."""

    scan: Evidence
    transform: RigidTransform

    def placed(self) -> Cloud:
        return self.scan.cloud.moved(self.transform)


@dataclass(frozen=True)
class Cluster:
    """One design and the numbered scans that show it.

    `measured` holds their points, and `whole` the mirror images of those as well. Both carry the guess made from all.
    """

    members: dict[int, Member]
    mirrors: list[RigidTransform]
    measured: Evidence
    whole: Evidence

    @classmethod
    def of(cls, prior: Prior, members: dict[int, Member], seen: Evidence) -> "Cluster":
        mirrors = proven_mirrors(seen)
        if not mirrors:
            return cls(members, [], seen, seen)
        whole = guessed(prior, with_images(seen, seen.cloud, mirrors), mirrors[0].yaw / 2)
        return cls(members, mirrors, Evidence(seen.cloud, whole.field), whole)

    @classmethod
    def of_scan(cls, prior: Prior, number: int, cloud: Cloud) -> "Cluster":
        """One scan, rid of clutter, with outward normals and its mirror planes."""
        seen = without_clutter(prior, cloud)
        scan = Evidence(seen.cloud.facing_out(seen.field), seen.field)
        return cls.of(prior, {number: Member(scan, RigidTransform())}, scan)

    @property
    def height(self) -> float:
        return float(self.whole.field.surface[:2000, 2].max())

    def match(self, other: "Cluster") -> Match:
        """The best way to lay `other` on this, however poor.

        Mirror images help to find it and count in its favour, but a mirror plane may be a little out, so only what
        was measured sets the final transform or speaks against it.
        """
        matches = []
        for rough in rough_matches(self.whole, other.whole):
            transform = polished(self.measured, other.measured, rough.transform)
            direct = assessed(self.measured, other.measured, transform)
            mirrored = assessed(self.whole, other.whole, transform)
            matches.append(replace(direct, agreement=max(direct.agreement, mirrored.agreement)))
        return max(matches, key=lambda match: match.merit)

    def is_like(self, prior: Prior, other: "Cluster", match: Match) -> bool:
        """Two tables with one top agree wherever they overlap. If they also differ much, the model has its say."""
        if match.adrift < CLUSTERING.doubtful_adrift:
            return True
        scans = [self.whole.cloud.points, match.transform(other.whole.cloud.points)]
        return prior.affinity(scans, self.whole.field.frame.yaw) > CLUSTERING.least_affinity

    def joined(self, prior: Prior, newcomers: dict[int, Member]) -> "Cluster":
        members, field = self.members | newcomers, self.whole.field
        # Two newcomers may overlap each other far more than either overlaps the first scan.
        for number in newcomers if len(newcomers) > 1 else ():
            rest = _pooled([member for other, member in members.items() if other != number][:8], field.frame.size)
            scan, transform = members[number]
            members[number] = Member(scan, polished(Evidence(rest, field), scan, transform))
        pooled = _pooled(list(members.values()), field.frame.size)
        return Cluster.of(prior, members, without_clutter(prior, pooled, field.frame.yaw))


def _pooled(members: Sequence[Member], size: float) -> Cloud:
    return Cloud.joined([member.placed() for member in members]).evened(CLUSTERING.pooled_spacing * size)


def clustered(
    prior: Prior,
    singles: Sequence[Cluster],
    tick: Callable[[], None] = lambda: None,
    accepts: Callable[[Match], bool] = is_same_shape,
) -> list[Cluster]:
    """Clusters of one scan each, merged where they are of one design.

    Each grows from the scan that shows the most, so that a poor one is matched against several at once.
    """
    waiting = sorted(singles, key=lambda single: -len(single.whole.samples) * single.whole.size**2)
    found = []
    while waiting:
        cluster = waiting.pop(0)
        while True:
            newcomers: dict[int, Member] = {}
            for single in waiting:
                tick()
                comparable = abs(np.log(single.height / cluster.height)) < np.log(CLUSTERING.most_height_ratio)
                if comparable and accepts(match := cluster.match(single)) and cluster.is_like(prior, single, match):
                    newcomers |= {number: Member(scan, match.transform) for number, (scan, _) in single.members.items()}
            if not newcomers:
                break
            waiting = [single for single in waiting if not single.members.keys() <= newcomers.keys()]
            cluster = cluster.joined(prior, newcomers)
        found.append(cluster)
    return found
