"""Decides which scans are provably of one shape, and lends each what the others and its mirror image saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from roomwright.scans.carcass import Carcass, opened_carcass
from roomwright.scans.clean import FEWEST_POINTS
from roomwright.scans.cloud import Cloud
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Prior
from roomwright.scans.frame import facing_yaw, square_yaw
from roomwright.scans.neighbours import without_neighbours
from roomwright.scans.register import Match, assessed, mirror_matches, polished, rough_matches
from roomwright.scans.transform import RigidTransform

POOLED_SPACING = 0.008


def is_same_shape(match: Match) -> bool:
    return match.agreement > 0.1 and match.conflict < 0.25 * match.agreement and match.surprise < 0.42


def is_symmetry(match: Match) -> bool:
    return match.agreement > 0.04 and match.conflict < 0.01 + 0.13 * match.agreement and match.surprise < 0.4


def proven_mirrors(seen: Evidence) -> list[RigidTransform]:
    """Most furniture has one mirror plane. A second needs firmer proof: a desk's back is only nearly like its front."""
    first, second = mirror_matches(seen)
    firm = second.agreement > 0.35 and second.adrift < 0.003
    return [match.transform for match in [first, *[second] * bool(firm)] if is_symmetry(match)]


def guess(prior: Prior, cloud: Cloud, yaw: float) -> Evidence:
    """A quick guess at the shape of a cloud that is square to the axes at `yaw`."""
    return Evidence(cloud, prior.complete([cloud.points], [facing_yaw(cloud.points, yaw)], 2)[0])


def with_images(seen: Evidence, cloud: Cloud, mirrors: Sequence[RigidTransform]) -> Cloud:
    """`cloud` and the parts of its mirror images that `seen` admits."""
    for mirror in mirrors:
        cloud = Cloud.joined([cloud, seen.admitted(cloud.moved(mirror))])
    return cloud


class Member(NamedTuple):
    """A scan, and the transform that lays it on its design."""

    scan: Evidence
    transform: RigidTransform

    def placed(self) -> Cloud:
        return self.scan.cloud.moved(self.transform)


@dataclass(frozen=True)
class Design:
    """One shape and the numbered scans that show it.

    `measured` holds their points, and `whole` the mirror images of those as well. Both carry the guess made from all.
    """

    members: dict[int, Member]
    mirrors: list[RigidTransform]
    measured: Evidence
    whole: Evidence

    @classmethod
    def of(cls, prior: Prior, members: dict[int, Member], seen: Evidence) -> "Design":
        mirrors = proven_mirrors(seen)
        if not mirrors:
            return cls(members, [], seen, seen)
        whole = guess(prior, with_images(seen, seen.cloud, mirrors), mirrors[0].yaw / 2)
        return cls(members, mirrors, Evidence(seen.cloud, whole.field), whole)

    @classmethod
    def of_scan(cls, prior: Prior, number: int, scan: Evidence) -> "Design":
        scan = without_neighbours(scan, lambda cloud: guess(prior, cloud, square_yaw(cloud.points)))
        return cls.of(prior, {number: Member(scan, RigidTransform())}, scan)

    def match(self, other: "Design") -> Match:
        """The best way to lay `other` on this, however poor.

        Mirror images help to find it and count in its favour, but a mirror plane may be a little out, so only what
        was measured sets the final transform or speaks against it.
        """
        matches = []
        for rough in rough_matches(self.whole, other.whole):
            transform = polished(self.measured, other.measured, rough.transform)
            direct, mirrored = (
                assessed(self.measured, other.measured, transform),
                assessed(self.whole, other.whole, transform),
            )
            matches.append(replace(direct, agreement=max(direct.agreement, mirrored.agreement)))
        return max(matches, key=lambda match: match.merit)

    def joined(self, prior: Prior, newcomers: dict[int, Member]) -> "Design":
        members, field = self.members | newcomers, self.whole.field
        # Two newcomers may overlap each other far more than either overlaps the first scan.
        for number in newcomers if len(newcomers) > 1 else ():
            rest = _pooled([member for other, member in members.items() if other != number], field.frame.size)
            scan, transform = members[number]
            members[number] = Member(scan, polished(Evidence(rest, field), scan, transform))
        return Design.of(
            prior, members, guess(prior, _pooled(list(members.values()), field.frame.size), field.frame.yaw)
        )

    def lend(self, number: int) -> Cloud:
        """A member's own points and all that it may borrow, in its own coordinates."""
        own, transform = self.members[number]
        back = transform.inverse()
        others = [member.placed().moved(back) for other, member in self.members.items() if other != number]
        cloud = Cloud.joined([own.cloud, *map(own.admitted, others)])
        return with_images(own, cloud, [back.after(mirror).after(transform) for mirror in self.mirrors])

    def yaw_of(self, number: int) -> float:
        return self.whole.field.frame.yaw - self.members[number].transform.yaw


@dataclass(frozen=True)
class Cabinets(Design):
    """Copies of which some stand open. They share their bodies' outer faces, and each keeps its own doors and drawers.

    `singles` holds each scan by itself, and `carcasses` the bodies of those that are open.
    """

    singles: dict[int, Design]
    carcasses: dict[int, Carcass]

    @classmethod
    def around(cls, bodies: Design, singles: dict[int, Design], carcasses: dict[int, Carcass]) -> "Cabinets":
        """From a design of bodies alone. It takes the place and shape of an open copy, which shows the front."""
        first = min(bodies.members.keys() & carcasses.keys())
        back, lead = bodies.members[first].transform.inverse(), singles[first]
        members = {
            number: Member(singles[number].members[number].scan, back.after(transform))
            for number, (_, transform) in bodies.members.items()
        }
        return cls(members, lead.mirrors, lead.measured, lead.whole, singles, carcasses)

    def _fixed(self, number: int, cloud: Cloud) -> Cloud:
        return self.carcasses[number].without_open_sides(cloud) if number in self.carcasses else cloud

    def lend(self, number: int) -> Cloud:
        single, (own, transform) = self.singles[number], self.members[number]
        parts = [own.cloud]
        for other, member in self.members.items():
            if other != number:
                offered = self._fixed(other, member.scan.cloud).moved(transform.inverse().after(member.transform))
                parts.append(single.measured.on_outside(self._fixed(number, single.measured.admitted(offered))))
        return with_images(own, Cloud.joined(parts), single.mirrors)


def _pooled(members: Sequence[Member], size: float) -> Cloud:
    return Cloud.joined([member.placed() for member in members]).evened(POOLED_SPACING * size)


def _merged(prior: Prior, singles: Sequence[Design], tick: Callable[[], None]) -> list[Design]:
    """Each design grows from the scan that shows the most, so that a poor one is matched against several at once."""
    waiting = sorted(singles, key=lambda single: -len(single.whole.samples) * single.whole.size**2)
    found = []
    while waiting:
        design = waiting.pop(0)
        while True:
            newcomers: dict[int, Member] = {}
            for single in waiting:
                tick()
                if is_same_shape(match := design.match(single)):
                    newcomers |= {number: Member(scan, match.transform) for number, (scan, _) in single.members.items()}
            if not newcomers:
                break
            waiting = [single for single in waiting if not single.members.keys() <= newcomers.keys()]
            design = design.joined(prior, newcomers)
        found.append(design)
    return found


def designs(prior: Prior, singles: Sequence[Design], tick: Callable[[], None] = lambda: None) -> list[Design]:
    """Designs of one scan each, merged where they are the same. Open cabinets are matched by their bodies alone."""
    if len(singles) == 1:
        return list(singles)
    numbered = {number: single for single in singles for number in single.members}
    bodies, carcasses = dict(numbered), {}
    for number, single in numbered.items():
        carcass = opened_carcass(single.whole)
        if carcass and len(body := carcass.without_open_sides(single.measured.cloud)) >= FEWEST_POINTS:
            carcasses[number] = carcass
            bodies[number] = Design.of_scan(prior, number, guess(prior, body, carcass.yaw))
    return [
        Cabinets.around(design, numbered, carcasses) if design.members.keys() & carcasses.keys() else design
        for design in _merged(prior, list(bodies.values()), tick)
    ]
