"""Joins patches into things, surest first, so that a chair and a table are whole before it is asked if they are one."""

from collections.abc import Callable, Iterator

import numpy as np

from roomwright.scans.frame import Array
from roomwright.scans.rooms.network import Network
from roomwright.scans.rooms.patches import Pieces, highest
from roomwright.scans.rooms.voxels import Indices, components

# The log odds that a link must reach, in turn. Each stage runs until no link does.
STAGES = (5.0, 3.5, 2.0, 1.0, 0.0)
Judge = Callable[[Pieces, Indices], Array]  # log odds for each link, given the pieces and each patch's piece


def by_network(network: Network) -> Judge:
    return lambda pieces, _: np.diff(network(pieces.link_features()))[:, 0]


def _chosen(links: Indices, odds: Array, counts: Array) -> Indices:
    """The links that are the best of both their pieces, or of a piece that is a crumb beside the other."""
    best = np.full(len(counts), -np.inf)
    np.maximum.at(best, links.ravel(), np.repeat(odds, 2))
    favoured = best[links] == odds[:, None]
    crumb = counts[links] < 0.15 * counts[links[:, ::-1]]
    return np.asarray(links[favoured.all(1) | (favoured & crumb).any(1)])


def joinings(
    pieces: Pieces, judge: Judge, labels: Indices, stages: tuple[float, ...] = STAGES
) -> Iterator[tuple[Pieces, Indices]]:
    """The pieces, and each patch's piece, at the start and after every round. Different `labels` are never joined."""
    owners: Indices = np.arange(len(pieces))
    yield pieces, owners
    while len(pieces.links):
        odds = np.where(np.ptp(labels[pieces.links], axis=1) == 0, judge(pieces, owners), -np.inf)
        while stages and odds.max() <= stages[0]:
            stages = stages[1:]
        if not stages:
            return
        sure = odds > stages[0]
        groups = components(len(pieces), _chosen(pieces.links[sure], odds[sure], pieces.sums[:, 0]))
        pieces, owners, labels = pieces.joined(groups), groups[owners], highest(labels, groups)
        yield pieces, owners
