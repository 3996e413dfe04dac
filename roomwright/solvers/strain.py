"""Everything that is wrong with a batch of layouts: missed rows, overlaps, and what those cost."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from roomwright.constraints.constraint import WEIGHTS
from roomwright.geometry.boxes import Boxes
from roomwright.solvers.contacts import TOUCHING, Overlaps, bounds_of, box_overlaps, near_pairs, picked, round_overlap
from roomwright.solvers.stage import Poses, Stage

SQUARENESS = WEIGHTS["prior"]
LOST = 5.0  # metres of overlap that stand for a piece wholly outside the room
SETTLED = 2e-3  # errors and overlaps this small are left to the finish


class Contacts(NamedTuple):
    """Pairs of pieces that overlap, each in one layout. `demand` is the clear space's, or -1 if both are solid."""

    first: Tensor
    second: Tensor
    layout: Tensor
    constraint: Tensor
    depth: Tensor
    ways: Overlaps


def crookedness(heading: Tensor, squares: Tensor) -> Tensor:
    """The turn, in radians, from the nearest direction that looks square."""
    turns = (torch.angle(heading * squares.conj()) + math.pi / 4) % (math.pi / 2) - math.pi / 4
    return turns.gather(0, turns.abs().min(0, keepdim=True).indices)[0]


def severity(error: Tensor, softness: Tensor | float) -> Tensor:
    """From 0 when met to 1 when far off, half way at `softness`."""
    beyond = (error - SETTLED).clamp(min=0)
    return beyond / (beyond + softness)


def regret(error: Tensor, softness: float) -> Tensor:
    """The cost of a relation that gave: most of it for giving at all, but a far miss is worse than two near ones."""
    return 0.65 * severity(error, softness) + 0.2 * severity(error, 0.3) + 0.3 * (error - SETTLED).clamp(0, 4)


class Strain:
    """With a `margin`, pieces that are nearer than that count as overlapping.

    `give` is how deep an overlap can be merely because the contacts that made these poses were not yet rigid.
    """

    def __init__(self, stage: Stage, poses: Poses, margin: float = 0.0, give: float = 2 * SETTLED) -> None:
        self.stage, self.margin, self.give = stage, margin, give
        self.poses, lengths = stage.with_spans(poses)
        self.size = self.poses.centre.shape[1]
        self.source, self.target = stage.source.at(self.poses), stage.target.at(self.poses)
        value, slope = stage.batch.measure(self.source, self.target)
        self.numbers = stage.number.at(self.poses).centre.real if stage.number else None
        self.residual = stage.batch.residual(value if self.numbers is None else value - self.numbers)
        self.slope = slope * self.target.heading
        self.boxes, self._lengths = stage.box.at(self.poses), lengths
        if lengths is not None:
            self.boxes = self.boxes._replace(core=self.boxes.core + lengths)
        self.lane = torch.arange(self.size, dtype=torch.float64) * stage.regions + stage.piece_region
        self.bounds = bounds_of(self.boxes, stage.axes, self.lane, margin / 2)
        self._weigh_options(self._find_contacts())

    @cached_property
    def rounded(self) -> Boxes:
        boxes = self.stage.rounded.at(self.poses)
        return boxes if self._lengths is None else boxes._replace(core=boxes.core + self._lengths)

    def _find_contacts(self) -> Contacts:
        stage = self.stage
        one, two = near_pairs(self.bounds)
        first, second = one // self.size, two // self.size
        kept = stage.conflicts[first, second].nonzero()[:, 0]
        one, two, first, second = torch.stack([one, two, first, second]).index_select(1, kept)
        depths, normals = box_overlaps(picked(self.boxes, first, one), picked(self.boxes, second, two))
        depth = depths.add_(self.margin).amin(0)
        curved = ((stage.is_round[first] | stage.is_round[second]) & (depth > TOUCHING)).nonzero()[:, 0]
        if len(curved):
            pair = (picked(self.rounded, piece[curved], flat[curved]) for piece, flat in ((first, one), (second, two)))
            inside, normal = round_overlap(*pair)
            depths = torch.cat([depths, depths[0].index_copy(0, curved, inside + self.margin)[None]])
            normals = torch.cat([normals, normals[0].index_copy(0, curved, normal)[None]])
            depth = depths.amin(0)
        constraint_id = torch.maximum(stage.piece_demand[first], stage.piece_demand[second])
        return Contacts(first, second, one % self.size, constraint_id, depth, Overlaps(depths, normals))

    def _weigh_options(self, found: Contacts) -> None:
        """Each demand is judged by its nearest option, and only that option's rows and spaces act."""
        stage = self.stage
        squares = stage.empty_slots.expand(-1, self.size).index_add(0, stage.slot, self.residual.square())
        acts = found.depth > TOUCHING
        spaces = (acts & (found.constraint >= 0)).nonzero()[:, 0]
        if len(spaces):
            constraint_id, layout = found.constraint[spaces], found.layout[spaces]
            option = stage.piece_option[found.first[spaces]] + stage.piece_option[found.second[spaces]]
            slot = constraint_id * stage.most_options + option
            squares.index_put_((slot, layout), found.depth[spaces].square(), accumulate=True)
        self.squared, self.chosen = squares.view(-1, stage.most_options, self.size).min(1)
        if len(spaces):
            acts[spaces] = self.chosen[constraint_id, layout] == option
        kept = acts.nonzero()[:, 0]
        ways = Overlaps(*(field.index_select(1, kept) for field in found.ways))
        self.contacts = Contacts._make([*(field.index_select(0, kept) for field in found[:5]), ways])
        self.acting = self.chosen.index_select(0, stage.constraint) == stage.option

    @cached_property
    def crooked(self) -> Tensor:
        return crookedness(self.poses.heading, self.stage.squares[:, :, None]) * self.stage.unturned

    def _to_bodies(self, piece: Tensor, amount: Tensor) -> Tensor:
        totals = torch.zeros(self.stage.count, self.size, dtype=torch.float64)
        return totals.index_put_((self.stage.box.body[piece], self.contacts.layout), amount, accumulate=True)

    @cached_property
    def lost(self) -> Tensor:
        """[pieces, layouts]: too far outside for the walls to push back."""
        return LOST * (self.stage.outside(self.boxes.centre) & self.stage.stays_inside).double()

    def missed(self, firm: bool) -> Tensor:
        """[demands, layouts]. Until the search is firm, a clear space counts like an overlap: by how much."""
        error = self.squared.sqrt()
        if firm:
            return self.stage.weight * regret(error, 0.002)
        return self.stage.weight * severity(error, torch.where(self.stage.has_space, 0.5, 0.03))

    def overlap(self, firm: bool) -> Tensor:
        """The cost of each contact between solid things."""
        depth = self.contacts.depth * (self.contacts.constraint < 0)
        if firm:
            return 5 * severity(depth / self.give * SETTLED, 0.004) + 20 * depth
        stubbornness = self.stage.stubbornness
        weight = torch.minimum(stubbornness[self.contacts.first], stubbornness[self.contacts.second])
        return 0.7 * weight * (depth - SETTLED / 4).clamp(min=0)

    def cost(self, firm: bool) -> tuple[Tensor, Tensor]:
        """[regions, layouts] of faults, and of what is only against taste or preference."""
        stage, contacts, missed = self.stage, self.contacts, self.missed(firm)
        faults, prior_cost = torch.zeros(2, stage.regions, self.size, dtype=torch.float64)
        prior_cost.index_add_(0, stage.demand_region, missed * stage.is_minor)
        prior_cost.index_add_(0, stage.region, SQUARENESS * severity(self.crooked.abs(), 0.02))
        faults.index_add_(0, stage.demand_region, missed * ~stage.is_minor)
        faults.index_add_(0, stage.piece_region[:, 0], self.lost * (20 if firm else 1))
        faults.index_put_((stage.piece_region[contacts.first, 0], contacts.layout), self.overlap(firm), True)
        return faults, prior_cost

    def jammed(self) -> Tensor:
        """[bodies, layouts]: those that overlap something solid for want of anywhere to go."""
        deep = ((self.contacts.depth > self.give) & (self.contacts.constraint < 0)).double()
        totals = self._to_bodies(self.contacts.first, deep) + self._to_bodies(self.contacts.second, deep)
        return totals.index_add_(0, self.stage.box.body, self.lost) > 0

    def blame(self, firm: bool) -> Tensor:
        """[bodies, layouts]: each body's part in the cost."""
        stage, contacts, missed = self.stage, self.contacts, self.missed(firm)
        share = self.overlap(firm)
        if len(missed):
            share = share + (contacts.constraint >= 0) * missed[contacts.constraint, contacts.layout] * (
                contacts.depth > 0
            )
        blame = self._to_bodies(contacts.first, share) + self._to_bodies(contacts.second, share)
        blame.index_add_(0, stage.owner, missed).index_add_(0, stage.box.body, self.lost)
        blame.index_add_(0, stage.target.body, 0.2 * missed[stage.constraint] * self.acting)
        return blame + SQUARENESS * severity(self.crooked.abs(), 0.02)
