"""Scores the shipped pipeline, and ablations of it, on pieces that were never trained on. Prints Markdown tables.

    python benchmarks/reconstruction.py repeats|sampling|coupling|articulation|twins [CHECKPOINT]

Needs the `train` extra and Debian's sweethome3d-furniture.
"""

import argparse
import re
import sys
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from roomwright.models.prior import ModelPrior, load_prior
from roomwright.scans.cleaning import cleaned
from roomwright.scans.clustering import Cluster, clustered
from roomwright.scans.config import SAMPLING, Sampling
from roomwright.scans.frame import Array
from roomwright.scans.pipeline import Options, Reconstruction, Scan, meshes_of, reconstruct, shapes_of
from roomwright.scans.shapes import Shape, distinct_shapes
from roomwright.training.evaluation import Subject, Truth, stands
from roomwright.training.pieces import FIRST_HELD_OUT_STYLE, Piece, catalogue_piece
from roomwright.training.sweethome import library_entries, library_mesh

LIBRARIES = Path("/usr/share/sweethome3d/furniture")
# For each family: how many pieces to draw from the Scopia library, by which names, and the catalogue's categories.
FAMILIES = {
    "chair": (6, r"(arm)?chair|stool", ["dining_chair", "office_chair"]),
    "table": (3, r"(coffee |wooden )?(table|desk)", ["desk"]),
    "sofa": (2, r"sofa.*", ["sofa"]),
    "storage": (2, r"wardrobe|bookcase", ["sideboard"]),
    "bed": (1, r"(iron )?bed", ["double_bed"]),
}
ARTICULATED = ["dresser", "cabinet", "nightstand", "sideboard", "filing_cabinet", "wardrobe"]
COLUMNS = ["Chamfer", "Normals", "F at 2", "Stands %", "Stands unaided %"]
# Decimation changes no score, so the ablations save its time.
UNDECIMATED = Options(most_faces=10**6, simplify_error=0)

Rows = dict[str, list[list[float]]]


class Known(NamedTuple):
    """A scan with its answer."""

    scan: Scan
    truth: Truth

    @classmethod
    def of(cls, scanned: tuple[Array, Truth]) -> "Known":
        return cls(Scan(cleaned(scanned[0])), scanned[1])

    def measures(self, result: Reconstruction) -> list[float]:
        score = self.truth.score_mesh(result.placed, result.faces)
        upright = stands(result.vertices, result.faces)
        return [score.chamfer, score.normals, score.f2, 100 * upright, 100 * (upright and result.quality.stood)]


def held_out_pieces(libraries: Path) -> Iterator[Piece]:
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(libraries / "Scopia.sh3f") as library:
        entries = library_entries(library)
        for family, (many, names, categories) in FAMILIES.items():
            named = [entry for entry in entries if re.fullmatch(names, entry["name"].lower())]
            for entry in rng.permutation(np.array(named))[:many]:
                yield Piece(entry["id"], entry["id"], family, False, library_mesh(library, entry))
            yield from (catalogue_piece(category, family, FIRST_HELD_OUT_STYLE + 1) for category in categories)


def each_with_company(subjects: list[Subject]) -> Iterator[tuple[Subject, Subject, Subject, np.random.Generator]]:
    """Each piece, the one of its family that is nearest in size, one of another family, and a generator."""
    for number, subject in enumerate(subjects):
        rng, size = np.random.default_rng(number), subject.shape.extents * subject.shape.metres
        kin = [other for other in subjects if other.piece.family == subject.piece.family]
        similar = sorted(kin, key=lambda other: np.abs(other.shape.extents * other.shape.metres - size).sum())[1]
        stranger = rng.choice(np.array([other for other in subjects if other not in kin]))
        print(subject.piece.name, file=sys.stderr, flush=True)
        yield subject, similar, stranger, rng


def first_result(
    prior: ModelPrior, shapes: Sequence[Shape], group: Sequence[Known], sampling: Sampling
) -> Reconstruction:
    """The first scan's result. Its partners are generated with it, and not meshed."""
    options = replace(UNDECIMATED, sampling=sampling)
    return next(
        meshes_of(prior, sorted(shapes, key=lambda shape: min(shape.members)), [known.scan for known in group], options)
    )[0]


def print_table(rows: Rows, columns: Sequence[str] = COLUMNS) -> None:
    print(f"\n| | Scans | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    for name, values in rows.items():
        cells = (f"{mean:.2f}" if mean < 10 else f"{mean:.1f}" for mean in np.mean(values, 0))
        print(f"| {name} | {len(values)} | {' | '.join(cells)} |")


def repeats(prior: ModelPrior, subjects: list[Subject]) -> None:
    rows: Rows = defaultdict(list)
    for subject, _, stranger, rng in each_with_company(subjects):
        tidy = [Known.of(subject.scan(rng)) for _ in range(4)]
        untidy = [Known.of(subject.untidy_scan(rng, stranger)) for _ in range(4)]
        for name, group in {"1 scan": tidy[:1], "4 scans": tidy, "1 untidy": untidy[:1], "4 untidy": untidy}.items():
            start = time.process_time()
            result = reconstruct(prior, [known.scan for known in group])[0]
            seconds = (time.process_time() - start) / len(group)
            rows[name].append([*group[0].measures(result), len(result.faces) / 1000, seconds])
    print_table(rows, [*COLUMNS, "Faces, thousands", "CPU s an object"])


def sampling(prior: ModelPrior, subjects: list[Subject]) -> None:
    rows: Rows = defaultdict(list)
    flagged = []
    methods = {
        "the one-step mean": replace(SAMPLING, times=()),
        "sampled, the default": SAMPLING,
    }
    for subject, _, stranger, rng in each_with_company(subjects):
        for kind, scanned in {"Tidy": subject.scan(rng), "Untidy": subject.untidy_scan(rng, stranger)}.items():
            known = Known.of(scanned)
            shapes = shapes_of(prior, [known.scan])
            for name, method in methods.items():
                result = first_result(prior, shapes, [known], method)
                rows[f"{kind}: {name}"].append(measures := known.measures(result))
            flagged.append((measures[0], bool(result.quality.doubts), result.quality.fit / known.truth.size))
    print_table(rows)
    chamfer, doubted, fit = np.array(flagged).T
    wrong, doubted = chamfer > 2, doubted > 0
    print(f"\nOf {wrong.sum()} default results with a Chamfer distance over 2, {(wrong & doubted).sum()} have doubts;")
    print(f"of the other {(~wrong).sum()}, {(~wrong & doubted).sum()} do.")
    print(f"Rank correlation of `fit` with Chamfer: {spearmanr(fit, chamfer)[0]:.2f}")


def coupling(prior: ModelPrior, subjects: list[Subject]) -> None:
    """Each partner is kept from lending points, as when registration fails, so that only coupling can help."""
    rows: Rows = defaultdict(list)
    for subject, similar, stranger, rng in each_with_company(subjects):
        first, opposite = map(Known.of, subject.opposite_scans(rng))
        own = Cluster.of_scan(prior, 0, first.scan.cloud)
        shape = distinct_shapes(prior, [own])
        alone = first.measures(first_result(prior, shape, [first], SAMPLING))
        rows["Alone"].append(alone)
        partners = {
            "A copy seen from behind": opposite,
            "A similar piece": Known.of(similar.scan(rng)),
            "Another kind of piece": Known.of(stranger.scan(rng)),
        }
        for name, partner in partners.items():
            other = Cluster.of_scan(prior, 1, partner.scan.cloud)
            together = first.measures(
                first_result(prior, shape + distinct_shapes(prior, [other]), [first, partner], SAMPLING)
            )
            rows[name].append(together)
            if partner is opposite and len(clustered(prior, [own, other])) == 2:
                rows["Where registration really fails: alone"].append(alone)
                rows["Where registration really fails: coupled"].append(together)
    print_table(rows)


def states_of(category: str, style: int) -> list[Subject]:
    """One piece shut, and twice with a different choice of its doors and drawers open."""
    rng = np.random.default_rng(style)
    first = rng.permutation([1, 0]).tolist() + rng.integers(2, size=6).tolist()
    states = [0, first * rng.uniform(0.5, 1, 8), np.subtract(1, first) * rng.uniform(0.5, 1, 8)]
    return [Subject(catalogue_piece(category, "storage", style, openness)) for openness in states]


def articulation(prior: ModelPrior, first_style: int = FIRST_HELD_OUT_STYLE + 2) -> None:
    rows: Rows = defaultdict(list)
    rng, options = np.random.default_rng(0), UNDECIMATED
    for style, category in enumerate(2 * ARTICULATED, first_style):
        group = [Known.of(state.scan(rng)) for state in states_of(category, style)]
        for known, result in zip(group, reconstruct(prior, [known.scan for known in group], options), strict=True):
            rows["Each by itself"].append(known.measures(reconstruct(prior, [known.scan], options)[0]))
            rows["As a group"].append(known.measures(result))
    print_table(rows)


def twins(prior: ModelPrior, subjects: list[Subject]) -> None:
    rows: Rows = defaultdict(list)
    for subject, _, _, rng in each_with_company(subjects):
        known = Known.of(subject.scan(rng))
        (result,) = reconstruct(prior, [known.scan], Options(clean_twin=True))
        vertices, faces = result.twin.mesh()
        score = known.truth.score_mesh(result.pose(result.twin.transform(vertices)), faces)
        rows["Mesh"].append([*known.measures(result)[:3], len(result.faces) / 1000])
        rows["Clean twin"].append([score.chamfer, score.normals, score.f2, len(faces) / 1000])
    print_table(rows, [*COLUMNS[:3], "Faces, thousands"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (repeats, sampling, coupling, twins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*parts, "articulation"])
    parser.add_argument("checkpoint", type=Path, nargs="?", help="weights to score instead of the packaged ones")
    parser.add_argument("--libraries", type=Path, default=LIBRARIES, help="the folder of Sweet Home 3D's .sh3f files")
    arguments = parser.parse_args()
    if arguments.part == "articulation":
        articulation(load_prior(arguments.checkpoint))
    else:
        parts[arguments.part](
            load_prior(arguments.checkpoint), [Subject(p) for p in held_out_pieces(arguments.libraries)]
        )
