"""Scores reconstruction on pieces that were neither trained nor tuned on, and prints Markdown tables.

    python benchmarks/reconstruction.py repeats|articulation [CHECKPOINT]
    python benchmarks/reconstruction.py compare CHECKPOINT ...

`compare` scores only the coupled model. Needs embreex and Debian's sweethome3d-furniture.
"""

import argparse
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
from reconstruction_methods import (
    Scan,
    aligned,
    coupled,
    default,
    independent,
    rigid,
    unchanged,
    uncoupled,
    without_model,
)

from roomwright.models.prior import load_prior
from roomwright.scans.field import Prior
from roomwright.training.evaluation import Score, Subject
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
STATES = ["Shut", "Some open", "Others open"]
GROUP_SIZES = (1, 2, 3, 4, 6, 9)
METHODS = {
    "Scan unchanged": unchanged,
    "Model alone, uncoupled": uncoupled,
    "Explicit alignment alone": aligned,
    "Model alone, coupled": coupled,
    "Default": default,
}
TABLES = {
    "Rescans and pairs": ["1 scan", "2 scans", "4 scans", "Similar pair", "Negative pair"],
    "Contaminated crops": ["Contaminated", "Contaminated, 3 scans"],
}
MEASURES = "Chamfer / normals / F at 5 / F at 2"

Groups = Iterator[tuple[str, list[Scan]]]
Methods = dict[str, Callable[[list[Scan]], Score]]
Scores = dict[tuple[str, str], list[Score]]


def held_out_pieces(libraries: Path) -> Iterator[Piece]:
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(libraries / "Scopia.sh3f") as library:
        entries = library_entries(library)
        for family, (many, names, categories) in FAMILIES.items():
            named = [entry for entry in entries if re.fullmatch(names, entry["name"].lower())]
            for entry in rng.permutation(np.array(named))[:many]:
                yield Piece(entry["id"], entry["id"], family, False, library_mesh(library, entry))
            yield from (catalogue_piece(category, family, FIRST_HELD_OUT_STYLE + 1) for category in categories)


def groups_of(subjects: list[Subject], prior: Prior) -> Groups:
    """Each setting's group for each piece in turn, the scan to be scored first."""
    rng, numbers = np.random.default_rng(0), count()

    def scan(subject: Subject, beside: Subject | None = None) -> Scan:
        return Scan(prior, next(numbers), *subject.scan(rng, beside))

    for subject in subjects:
        others = [other for other in subjects if other is not subject]
        kin = [other for other in others if other.piece.family == subject.piece.family]
        size = subject.shape.extents * subject.shape.metres
        similar = min(kin, key=lambda other: np.abs(other.shape.extents * other.shape.metres - size).sum())
        stranger = rng.choice(np.array([other for other in others if other not in kin]))
        copies, crops = [scan(subject) for _ in range(max(GROUP_SIZES))], [scan(subject, stranger) for _ in range(3)]
        yield from ((f"{size} scan{'s' * (size > 1)}", copies[:size]) for size in GROUP_SIZES)
        yield "Similar pair", [copies[0], scan(similar)]
        yield "Negative pair", [copies[0], scan(stranger)]
        yield "Contaminated", crops[:1]
        yield "Contaminated, 3 scans", crops
        print(subject.piece.name, file=sys.stderr, flush=True)


def states_of(category: str, style: int) -> list[Subject]:
    """One piece shut, and twice with a different choice of its doors and drawers open."""
    rng = np.random.default_rng(style)
    first = rng.permutation([1, 0]).tolist() + rng.integers(2, size=6).tolist()
    states = [0, first * rng.uniform(0.5, 1, 8), np.subtract(1, first) * rng.uniform(0.5, 1, 8)]
    return [Subject(catalogue_piece(category, "storage", style, openness)) for openness in states]


def articulated_groups(prior: Prior, first_style: int = FIRST_HELD_OUT_STYLE + 2) -> Groups:
    rng, numbers = np.random.default_rng(0), count()
    for style, category in enumerate(2 * ARTICULATED, first_style):
        scans = [Scan(prior, next(numbers), *state.scan(rng)) for state in states_of(category, style)]
        yield from ((name, scans[first:] + scans[:first]) for first, name in enumerate(STATES))


def print_table(title: str, scores: Scores, settings: list[str], cell: str = "{0:.2f} / {1:.0f} / {2:.0f} / {3:.0f}"):
    print(f"\n{title}\n\n| | {' | '.join(settings)} |\n{'|---' * (len(settings) + 1)}|")
    for method in dict.fromkeys(method for method, _ in scores):
        found = [scores.get((method, setting)) for setting in settings]
        if any(found):
            print(f"| {method} | {' | '.join(cell.format(*np.mean(each, 0)) if each else '' for each in found)} |")


def compare(groups: Groups, checkpoints: list[Path]) -> None:
    priors, scores = {str(path): load_prior(path) for path in checkpoints}, defaultdict(list)
    settings = ["1 scan", "2 scans", "Similar pair", "Negative pair"]
    for setting, group in groups:
        for name, prior in priors.items() if setting in settings else ():
            scores[name, setting].append(coupled(group, prior))
    print_table("The coupled model alone", scores, settings, "{0:.2f}")


def scores_of(groups: Groups, methods: Methods) -> Scores:
    scores: Scores = defaultdict(list)
    known: dict[tuple[str, int], Score] = {}
    for setting, group in groups:
        for name, method in methods.items():
            key = (name, group[0].number)
            if method is without_model and setting != "1 scan":
                continue
            if key not in known or method not in (unchanged, uncoupled):
                known[key] = method(group)
            scores[name, setting].append(known[key])
    return scores


def score_repeats(groups: Groups) -> None:
    scores = scores_of(groups, METHODS | {"Default, model off": without_model})
    for title, settings in TABLES.items():
        print_table(f"{title}: {MEASURES}", scores, settings)
    print_table("Group size: Chamfer", scores, [f"{size} scan{'s' * (size > 1)}" for size in GROUP_SIZES], "{0:.2f}")


def score_articulation(prior: Prior) -> None:
    methods = METHODS | {"Default, each scan by itself": independent, "Default, on scans heaped by true poses": rigid}
    print_table(f"Articulation: {MEASURES}", scores_of(articulated_groups(prior), methods), STATES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["repeats", "articulation", "compare"])
    parser.add_argument("checkpoints", type=Path, nargs="*", help="weights to score instead of the packaged ones")
    parser.add_argument("--libraries", type=Path, default=LIBRARIES, help="the folder of Sweet Home 3D's .sh3f files")
    options = parser.parse_args()
    model = load_prior(options.checkpoints[0] if options.checkpoints and options.part != "compare" else None)
    if options.part == "articulation":
        score_articulation(model)
    else:
        trials = groups_of([Subject(piece) for piece in held_out_pieces(options.libraries)], model)
        compare(trials, options.checkpoints) if options.part == "compare" else score_repeats(trials)
