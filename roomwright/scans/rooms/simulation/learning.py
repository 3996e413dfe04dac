"""Trains the networks that part and name furniture: `python -m roomwright.scans.rooms.simulation.learning`.

The link network learns from the pieces that it makes itself, so that it meets its own mistakes.
"""

import argparse
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.spatial import KDTree
from scipy.special import softmax

from roomwright.scans.frame import Array, turn
from roomwright.scans.rooms.network import CATEGORIES, WEIGHTS, Network
from roomwright.scans.rooms.parting import joinings
from roomwright.scans.rooms.patches import Pieces, patches_of, solid_sample, summed
from roomwright.scans.rooms.shell import FINE
from roomwright.scans.rooms.simulation.furnishing import furnished_room
from roomwright.scans.rooms.simulation.scanner import scanned
from roomwright.scans.rooms.simulation.stock import catalogue_stock
from roomwright.scans.rooms.voxels import Indices, voxel_means

FIRST_SEED = 1_000_000  # rooms with lower seeds are never trained on
BATCH, LINKS_A_ROUND = 512, 110
Rng = np.random.Generator
Examples = tuple[Array, Indices]


@dataclass(frozen=True)
class Lesson:
    """A scan's patches, how many points of each lie on each true thing, and those things' categories."""

    pieces: Pieces
    truth: Array
    categories: Indices


def lesson(seed: int) -> Lesson:
    rng, room = np.random.default_rng([seed, 1]), furnished_room(catalogue_stock, seed)
    noise, rays = rng.uniform(0.001, 0.011), int(np.exp(rng.uniform(np.log(1.5e5), np.log(1.6e6))))
    scan = scanned(room, seed, int(rng.integers(2, 13)), rays, noise)
    kept = (scan.owners > 0) & (scan.points[:, 2] > max(0.02, 2.5 * noise))
    yaw = rng.choice([0, rng.uniform(0, 2 * np.pi)])
    points, owners = voxel_means([(turn(scan.points[kept], yaw), scan.owners[kept] - 1)], FINE)
    surface, outline = solid_sample(points), turn(np.pad(room.outline, ((0, 0), (0, 1))), yaw)[:, :2]
    patches, pieces = patches_of(surface, outline, np.zeros(len(surface), int))
    truth = np.eye(len(room.things))[owners[KDTree(points).query(surface.points)[1]]]
    roles = [thing.piece.role.replace("desk", "table") for thing in room.things]
    categories = [CATEGORIES.index(role if role in CATEGORIES else "object") for role in roles]
    return Lesson(pieces, summed(truth, patches, len(pieces)), np.array(categories))


def link_examples(one: Lesson, network: Network | None, rng: Rng) -> Examples:
    """Links met on the way to a parting by `network`, or with none by the truth in a random order."""
    rows, answers = [], []

    def judge(pieces: Pieces, owners: Indices) -> Array:
        thing = summed(one.truth, owners, len(pieces)).argmax(1)
        same, features = np.ptp(thing[pieces.links], axis=1) == 0, pieces.link_features()
        odds = np.diff(network(features))[:, 0] if network else np.where(same, rng.uniform(0, 1, len(same)), -9.0)
        # Links between large pieces matter most, and so do those that are about to be joined wrongly.
        interest = np.sqrt(pieces.sums[pieces.links, 0].min(1)) * np.where(~same & (odds > 0), 4, 1)
        count = min(LINKS_A_ROUND, 1 + len(same) // 3)
        picked = rng.choice(len(same), count, replace=False, p=interest / interest.sum())
        rows.append(features[picked].astype(np.float16))
        answers.append(same[picked].astype(int))
        return odds + rng.normal(0, 0.5, len(odds)) * bool(network)

    for _ in joinings(one.pieces, judge, np.zeros(len(one.pieces), int)):
        pass
    return np.concatenate(rows), np.concatenate(answers)


def name_examples(one: Lesson, rng: Rng) -> Examples:
    """Each true thing whole, and then with more and more of its patches missing."""
    things, rows, answers = one.truth.argmax(1), [], []
    for missing in (0, 0.1, 0.3):
        keys, groups = np.unique(np.where(rng.random(len(things)) < missing, -1, things), return_inverse=True)
        rows.append(one.pieces.joined(groups).described[keys >= 0])
        answers.append(one.categories[keys[keys >= 0]])
    return np.concatenate(rows), np.concatenate(answers)


def fitted(examples: list[Examples], widths: list[int], epochs: int, rng: Rng) -> Network:
    """A classifier trained by AdamW on standardised inputs, with the standardising folded into its first layer."""
    inputs, answers = (np.concatenate(column) for column in zip(*examples, strict=True))
    sample = inputs[rng.integers(len(inputs), size=50_000)].astype(np.float32)
    mean, spread = sample.mean(0), sample.std(0) + 1e-4
    sizes = pairwise([inputs.shape[1], *widths])
    network = Network([rng.normal(0, wide**-0.5, (wide + 1, out)).astype(np.float32) for wide, out in sizes])
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in network.layers]
    steps = epochs * len(inputs) // BATCH
    for step in range(1, steps + 1):
        batch = rng.integers(len(inputs), size=BATCH)
        values = network.activations((inputs[batch] - mean) / spread)
        error = softmax(values.pop(), axis=1)
        error[np.arange(BATCH), answers[batch]] -= 1
        rate = 3e-3 * min(step / 200, 1) * (1 - step / steps)
        for layer, (first, second), value in reversed(list(zip(network.layers, moments, values, strict=True))):
            gradient = np.vstack([value.T @ error, error.sum(0)]) + 1e-12  # denormal moments are slow
            error = (error @ layer[:-1].T) * (value > 0) if layer is not network.layers[0] else error
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            layer -= rate * (first / (np.sqrt(second) + 1e-6) + 0.15 * layer)
    network.layers[0][:-1] /= spread[:, None]
    network.layers[0][-1] -= mean @ network.layers[0][:-1]
    return network


def train(lessons: list[Lesson], path: Path) -> None:
    rng = np.random.default_rng(0)
    first, second, third = len(lessons) // 10, len(lessons) // 3, len(lessons)
    examples = [link_examples(one, None, rng) for one in lessons[:first]]
    links = fitted(examples, [96, 48, 2], 4, rng)
    for start, end, widths, epochs in ((first, second, [128, 64, 2], 3), (second, third, [160, 80, 40, 2], 4)):
        examples += [link_examples(one, links, rng) for one in lessons[start:end]]
        links = fitted(examples, widths, epochs, rng)
    names = fitted([name_examples(one, rng) for one in lessons], [64, 32, len(CATEGORIES)], 60, rng)
    networks = {"links": links, "names": names}
    save_file({f"{name}.{n}": layer for name, one in networks.items() for n, layer in enumerate(one.layers)}, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the networks that part and name the furniture in a scan.")
    parser.add_argument("--rooms", type=int, default=500)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    train([lesson(FIRST_SEED + number) for number in range(arguments.rooms)], arguments.out)
