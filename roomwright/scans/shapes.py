"""From a group of scans to the distinct shapes that need a mesh, each in a frame of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomwright.scans.articulation import Carcass, opened_carcass
from roomwright.scans.cloud import Cloud
from roomwright.scans.clustering import Cluster, Member, clustered, guessed, is_same_shape, with_images
from roomwright.scans.config import ARTICULATION, CLEANING, CLUSTERING
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Prior
from roomwright.scans.frame import QUARTER, turn
from roomwright.scans.registration import Match
from roomwright.scans.transform import RigidTransform


def _is_symmetric(seen: Evidence, mirror: RigidTransform) -> bool:
    """A shape may admit most of its mirror image and still not be symmetric, like a desk with one pedestal."""
    image = seen.samples.moved(mirror)
    refused = seen.admitted(image).tree.query(image.points)[0] > 0
    apart = seen.cloud.tree.query(image.points)[0] > CLUSTERING.asymmetry_distance * seen.size
    return bool((refused & apart).mean() < CLUSTERING.most_asymmetry)


@dataclass(frozen=True)
class Shape:
    """One mesh to be made. In its frame it is square to the axes, and symmetric where each of `mirror_axes` is 0.

    `members` lay its scans in that frame, which `from_cluster` reaches from its cluster's. `cloud` is all that was
    measured or borrowed. `design` numbers the scans of the same design, which includes copies with other doors open.
    An open cabinet has its `carcass`, in the cluster's coordinates.
    """

    members: dict[int, Member]
    cloud: Cloud
    mirror_axes: tuple[int, ...]
    design: tuple[int, ...]
    cluster: Cluster
    from_cluster: RigidTransform
    carcass: Carcass | None = None

    @classmethod
    def of(cls, cluster: Cluster, cloud: Cloud, design: Sequence[int]) -> "Shape":
        """`cloud` is in the cluster's coordinates, and does not yet have its mirror images."""
        yaw = cluster.whole.field.frame.yaw
        centre, axes = turn(cluster.whole.field.surface[:2000].mean(0), -yaw) * (1, 1, 0), []
        for mirror in cluster.mirrors:
            quarters = (mirror.yaw / 2 - yaw) / QUARTER
            if abs(quarters - round(quarters)) * QUARTER < CLUSTERING.square_mirror:
                axes.append(round(quarters) % 2)
                on_plane = (turn(centre, yaw) + mirror(turn(centre, yaw))) / 2
                centre[axes[-1]] = turn(on_plane, -yaw)[axes[-1]]
        to_frame, back = RigidTransform(-yaw, tuple(-centre)), RigidTransform(-yaw, tuple(-centre)).inverse()
        mirrors = [back.after(RigidTransform(np.pi * axis, mirrored=True)).after(to_frame) for axis in axes]
        seen = cluster.measured
        symmetric = [axis for axis, mirror in zip(axes, mirrors, strict=True) if _is_symmetric(seen, mirror)]
        members = {number: Member(scan, to_frame.after(onto)) for number, (scan, onto) in cluster.members.items()}
        whole = with_images(seen, cloud, mirrors).moved(to_frame)
        return cls(members, whole, tuple(sorted(set(symmetric))), tuple(sorted(design)), cluster, to_frame)


def _differ(bodies: Cluster, singles: dict[int, Cluster], carcasses: dict[int, Carcass]) -> bool:
    """Whether what sticks out of one copy is missing from another. If not, it is a fixed part, such as a foot."""
    for number in bodies.members.keys() & carcasses.keys():
        parts = carcasses[number].open_parts(singles[number].measured.samples).moved(bodies.members[number].transform)
        for other in bodies.members.keys() - {number}:
            verdict = singles[other].whole.judge(parts.moved(bodies.members[other].transform.inverse()))
            if len(parts) and (verdict.surprise < 0.7).mean() < ARTICULATION.most_shared:
                return True
    return False


def _in_same_state(match: Match) -> bool:
    """Where some copies are open, one that seems shut may only have been seen from behind."""
    return is_same_shape(match) and match.adrift + match.conflict < ARTICULATION.most_adrift


def _cabinets(bodies: Cluster, states: Sequence[Cluster], carcasses: dict[int, Carcass]) -> list[Shape]:
    """Copies in several states. They share their bodies' outer faces, and keep their own doors and drawers."""

    def fixed(state: Cluster) -> Cloud:
        carcass, cloud = carcasses.get(min(state.members)), state.measured.cloud
        return cloud[~carcass.is_open(cloud.points)] if carcass else cloud

    def onto_bodies(state: Cluster) -> RigidTransform:
        number = min(state.members)
        return bodies.members[number].transform.after(state.members[number].transform.inverse())

    # The body's shape is guessed from all the copies, so it vouches for faces where one copy's own guess is wrong.
    placed = [Evidence(state.measured.cloud.moved(onto_bodies(state)), bodies.whole.field) for state in states]
    offers = [own.on_outside(fixed(state).moved(onto_bodies(state))) for state, own in zip(states, placed, strict=True)]
    shapes = []
    for state, own in zip(states, placed, strict=True):
        offered = Cloud.joined([offer for other, offer in zip(states, offers, strict=True) if other is not state])
        lent = own.on_outside(own.not_hiding(own.admitted(offered))) if len(offered) else offered
        cloud = Cloud.joined([state.measured.cloud, lent.moved(onto_bodies(state).inverse())])
        shape = Shape.of(state, cloud, list(bodies.members))
        shapes.append(replace(shape, carcass=carcasses.get(min(state.members))))
    return shapes


def distinct_shapes(prior: Prior, singles: Sequence[Cluster], tick: Callable[[], None] = lambda: None) -> list[Shape]:
    """From clusters of one scan each. Rigid copies become one shape; open cabinets are matched by their bodies."""
    numbered = {number: single for single in singles for number in single.members}
    bodies, carcasses = dict(numbered), {}
    for number, single in numbered.items() if len(singles) > 1 else ():
        carcass = opened_carcass(single.whole)
        if carcass and len(body := carcass.without_open_sides(single.measured.cloud)) >= CLEANING.fewest_points:
            carcasses[number], seen = carcass, guessed(prior, body, carcass.yaw)
            bodies[number] = Cluster.of(prior, {number: Member(seen, RigidTransform())}, seen)
    shapes = []
    for cluster in clustered(prior, list(bodies.values()), tick):
        opened = sorted(cluster.members.keys() & carcasses.keys())
        if _differ(cluster, numbered, carcasses):
            shut = clustered(
                prior, [numbered[number] for number in cluster.members if number not in opened], tick, _in_same_state
            )
            shapes += _cabinets(cluster, [*shut, *(numbered[number] for number in opened)], carcasses)
        else:
            rigid = clustered(prior, [numbered[number] for number in cluster.members], tick) if opened else [cluster]
            shapes += [Shape.of(each, each.measured.cloud, list(each.members)) for each in rigid]
    return sorted(shapes, key=lambda shape: (shape.design, min(shape.members)))
