"""Where training and benchmark meshes come from: the catalogue, the artist libraries, and folders of mesh files."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from roomwright.catalog.meshes import furniture, joined
from roomwright.errors import Refusal
from roomwright.training.albums import album_of
from roomwright.training.grafts import Stock
from roomwright.training.raycast import Caster, prepare, with_detail
from roomwright.training.shapes import ALBUMS, GRAFT, Shape
from roomwright.training.sweethome import artist_meshes

# Catalogue styles from here up are never trained on.
FIRST_HELD_OUT_STYLE = 1_000_000
# The refiner learns local shapes, so a fine field for one catalogue piece in this many is enough.
DETAILED_EVERY = 10
GRAFTED = ("chair", "chair", "chair", "table", "table", "sofa")
MESH_SUFFIXES = {".obj", ".ply", ".stl", ".off", ".glb"}
# Each family of the training set: how often it is drawn from the catalogue, and from which categories.
DRAWS = {
    "chair": (0.38, "chair chair dining_chair dining_chair chair banquet_chair school_chair office_chair armchair "
              "armchair armchair stool bar_stool"),
    "table": (0.2, "table dining_table round_table cafe_table coffee_table side_table console_table desk desk "
              "bar_table conference_table trestle_table dressing_table workbench"),
    "sofa": (0.13, "sofa sofa sofa loveseat loveseat corner_sofa bench ottoman"),
    "storage": (0.13, "cabinet wardrobe dresser nightstand sideboard tv_stand bookcase shelving_unit filing_cabinet"),
    "bed": (0.08, "double_bed double_bed single_bed single_bed king_bed queen_bed bunk_bed crib"),
    "lamp": (0.04, "floor_lamp table_lamp table_lamp desk_lamp"),
    "other": (0.04, "toilet basin bathtub fridge washing_machine bin vase plant piano monitor coat_stand lectern"),
}  # fmt: skip


@dataclass(frozen=True)
class Piece:
    """A mesh in metres with Z up. The states of an articulated piece have one `identity` and their own `name`."""

    name: str
    identity: str
    family: str
    procedural: bool
    mesh: trimesh.Trimesh


def catalogue_piece(category: str, family: str, style: int, openness: float | Sequence[float] = 0.0) -> Piece:
    identity = f"{category}-{style}"
    mesh = joined(furniture(category, style=style, openness=openness))
    return Piece(f"{identity}-{np.mean(openness):.2f}", identity, family, True, mesh)


def catalogue_pieces(styles: Iterable[int]) -> Iterator[Piece]:
    """A piece for each style, and for half of the storage two more states, with other doors and drawers open."""
    for style in styles:
        rng = np.random.default_rng(style)
        family = str(rng.choice(list(DRAWS), p=[share for share, _ in DRAWS.values()]))
        category = str(rng.choice(DRAWS[family][1].split()))
        yield catalogue_piece(category, family, style)
        if family == "storage" and rng.random() < 0.5 and category not in ("bookcase", "shelving_unit"):
            for _ in range(2):
                openness = rng.uniform(0.3, 1, 5) * (rng.random(5) < 0.5)
                openness[rng.integers(2)] = rng.uniform(0.3, 1)
                yield catalogue_piece(category, family, style, openness.tolist())


def artist_pieces(folder: Path, split: str) -> Iterator[Piece]:
    for name, family, mesh in artist_meshes(folder, split):
        yield Piece(name, name, family, False, mesh)


def folder_pieces(folder: Path, up: str) -> Iterator[Piece]:
    """Every mesh file under `folder`. One inside a subfolder named after a family is counted in that family."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in MESH_SUFFIXES)
    if not paths:
        raise Refusal(f"{folder} holds no mesh; expected files ending in {', '.join(sorted(MESH_SUFFIXES))}.")
    for path in paths:
        try:
            mesh = trimesh.load_mesh(path)
        except Exception as error:
            raise Refusal(f"{path} cannot be read as a mesh; mend or remove it.") from error
        if not mesh.area > 0:
            raise Refusal(f"{path} has no faces; remove it.")
        if up == "y":
            mesh.vertices = mesh.vertices[:, [2, 0, 1]]
        name = path.relative_to(folder).as_posix()
        yield Piece(name, name, path.parent.name if path.parent.name in DRAWS else "other", False, mesh)


def grafted_pieces(pieces: Iterable[Piece], folder: Path, count: int) -> Iterator[Piece]:
    """Up to `count` grafts between pieces of a family, one not the catalogue's. `folder` has their shapes."""
    stocks: dict[tuple[str, bool], list[Stock]] = defaultdict(list)
    for piece in pieces:
        if piece.family in GRAFTED and (
            stock := Stock.of(Caster(piece.mesh).mesh, Shape.load(folder / _file_of(piece)))
        ):
            stocks[piece.family, piece.procedural].append(stock)
    for number in range(count):
        rng = np.random.default_rng(number)
        family = str(rng.choice(GRAFTED))
        pools = [stocks[family, False], stocks[family, bool(rng.random() < 0.7)]]
        if all(pools):
            top, legs = (pools[index][rng.integers(len(pools[index]))] for index in rng.permutation(2))
            if (mesh := top.on(legs)) is not None:
                yield Piece(f"{GRAFT}{number}", f"{GRAFT}{number}", family, False, mesh)


def _file_of(piece: Piece) -> str:
    return re.sub(r"\W", "_", piece.name) + ".npz"


def store_shapes(pieces: Iterable[Piece], folder: Path, photos: int = 0) -> Iterator[Path]:
    """Prepare each piece that `folder` lacks, with an album of `photos` photographs if any, and yield its file."""
    (folder / ALBUMS if photos else folder).mkdir(parents=True, exist_ok=True)
    recent: deque[Caster] = deque(maxlen=30)
    for number, piece in enumerate(pieces):
        name, seed = _file_of(piece), sum(piece.name.encode())
        path, caster = folder / name, Caster(piece.mesh)
        recent.append(caster)
        # Artist meshes are few and drawn often, so they get more views.
        original = not (piece.procedural or piece.name.startswith(GRAFT))
        more = 3 if original else 1
        if not path.exists():
            shape = prepare(
                caster, piece.identity, piece.family, procedural=piece.procedural, seed=seed, views=16 * more
            )
            detailed = original or number % DETAILED_EVERY == 0
            (with_detail(caster, shape) if detailed else shape).save(path)
        if photos and not (folder / ALBUMS / name).exists():
            rng = np.random.default_rng(list(piece.name.encode()))
            album_of(caster, Shape.load(path), recent, photos * more, rng).save(folder / ALBUMS / name)
        yield path
