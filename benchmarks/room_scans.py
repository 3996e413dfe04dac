"""How well and how fast import_scan reads rooms.

    python benchmarks/room_scans.py labelled FOLDER
    python benchmarks/room_scans.py simulated [--count 60]
    python benchmarks/room_scans.py pairs [--count 60]
    python benchmarks/room_scans.py size 5 50

`labelled` takes NAME.ply with NAME.json, which holds `to_room` (the 4 by 4 matrix that levels the scan), `things` and
`ignore` (boxes with `id`, `category`, `center`, `size` and `yaw` in degrees), and `groups` (the ids of copies).
Simulated rooms are furnished mostly from the Scopia library of Debian's sweethome3d-furniture (CC BY 3.0), on which
nothing in Roomwright is trained, and need embreex. `pairs` fits the weights by which copies are told.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import KINDS
from roomwright.scans.rooms.grouping import Specimen, misfits, size_gaps
from roomwright.scans.rooms.imported import imported_instances, levelling_of
from roomwright.store.scans import Scans
from roomwright.tools import Workspace, import_scan

LIBRARY = Path("/usr/share/sweethome3d/furniture/Scopia.sh3f")
MODELS = {
    "chair": "chair chair3 chair4 silla_teca tubular_chair plastic_chair white_kitchen_chair",
    "office_chair": "office_chair kids_desk_chair",
    "armchair": "armchair armchair1 armchair2 armchair3 rattanArmchair modern_armchair",
    "stool": "bar_chair kitchen_stool",
    "sofa": "clear_sofa simple_sofa beige_sofa_2seats beige_sofa burlap_sofa leather_sofa sofa_white_beige rattanSofa",
    "table": "black_table table4 metal_glass_table wooden_office_alder_table wooden_office_teak_table "
    "white_kitchen_table",
    "round_table": "round-table",
    "desk": "wooden_table_office desk_table kids_desk_table kids_wooden_desk table-on-trestles table-with-leaning-feet",
    "coffee_table": "saloon_table coffee_table living_room_table table_wood_and_iron coffee-table2 rattanTable",
    "double_bed": "bed1 iron_bed",
    "single_bed": "children_bed captains-bed",
    "cabinet": "box_room office_box changing-table",
    "wardrobe": "wardrobe1",
    "bookcase": "kids_shelves",
}
KIND_OF = {category: kind for kind, members in KINDS.items() for category in members}
KIND_OF |= {"bed": "bed", "counter": "storage", "appliance": "storage"}
MEASURES = ("found", "boxes that are right", "kind right", "copies paired", "pairs that are right", "not asked")


@dataclass
class Truth:
    """In level coordinates, to which `matrix` takes the file's. Things are (category, box, design)."""

    matrix: np.ndarray
    things: list
    doubtful: list
    unsure: list = field(default_factory=list)
    room: object = None


def labelled_rooms(folder):
    for path in sorted(folder.glob("*.json")):
        labels = json.loads(path.read_text())
        design = {name: group[0] for group in labels["groups"] for name in group}

        def box(one):
            return Box.at(np.array([*one["center"], 0]), np.array(one["size"]), np.radians(one["yaw"]))

        things = [(one["category"], box(one), design.get(one["id"], one["id"])) for one in labels["things"]]
        unsure = [{design.get(name, name) for name in group} for group in labels.get("unsure", [])]
        yield (
            path.with_suffix(".ply"),
            Truth(np.array(labels["to_room"]), things, [*map(box, labels["ignore"])], unsure),
        )


def simulated_rooms(count, library, folder):
    """Each is scanned by one of the four sensors, turned any way up, and put at survey coordinates."""
    from roomwright.training.rooms.furnishing import furnished_room
    from roomwright.training.rooms.scanner import FIRST_THING, scanned
    from roomwright.training.rooms.stock import Stock
    from roomwright.training.sensors import SENSORS
    from roomwright.training.sweethome import library_entries, library_mesh

    library, wanted = zipfile.ZipFile(library), " ".join(MODELS.values()).split()
    entries = {entry["id"].partition("#")[2]: entry for entry in library_entries(library)}
    stock = Stock.of({name: library_mesh(library, entries[name]) for name in wanted}, MODELS, share=0.7)
    for seed in range(count):
        rng, room = np.random.default_rng(seed), furnished_room(stock, seed)
        scan = scanned(room, SENSORS[["handheld", "headset", "handheld", "phone", "headset", "laser"][seed % 6]], rng)
        move = np.eye(4)
        move[:3, :3], move[:3, 3] = Rotation.random(rng=rng).as_matrix(), (5e5, 4e6, 100)
        np.save(path := folder / f"room{seed}.npy", scan.points @ move[:3, :3].T + move[:3, 3])
        truth, seen = Truth(np.linalg.inv(move), [], [], room=room), Counter(scan.owners.tolist())
        for number, thing in enumerate(room.things, FIRST_THING):
            box = Box.at(np.array([thing.x, thing.y, thing.z]), thing.piece.size, thing.yaw)
            if not thing.z and seen[number] >= 100:  # about a tenth of a square metre
                truth.things.append((thing.piece.category, box, thing.piece.identity))
            elif not thing.z:
                truth.doubtful.append(box)
        yield path, truth


def imported(workspace, path, truth, tally):
    """The stored scan, and the function that takes its points to the truth's coordinates."""
    started = time.process_time()
    try:
        reply = import_scan(workspace, path=str(path))
        tally["not asked"].append(True)
    except Refusal:
        reply = import_scan(workspace, path=str(path), up_vector=truth.matrix[2, :3].tolist(), units="m")
        tally["not asked"].append(False)
    tally["seconds"].append(time.process_time() - started)
    scan = Scans(workspace.store).load(reply["scan"])
    return scan, lambda points: levelling_of(scan).undo(np.array(points)) @ truth.matrix[:3, :3].T + truth.matrix[:3, 3]


def matched(scan, to_truth, truth, tally):
    """The thing that each instance is, where their boxes' IoU is at least 0.5."""
    origin, east, up = to_truth([(0, 0, 0), (1, 0, 0), (0, 0, 1)])
    tally["up right"].append((up - origin)[2] > 0.99)
    turn, things = np.arctan2(*(east - origin)[1::-1]), {}
    doubtful = shapely.union_all([shapely.Polygon(), *(box.footprint for box in truth.doubtful)])
    for found in (found for found in scan.instances if found.pose.z < 0.45):
        box = Box.of(found)
        box = Box.at(to_truth(box.base), box.size, box.yaw + turn).on_floor()
        best = max(
            (thing for thing in truth.things if not any(thing is t for t in things.values())),
            key=lambda thing: box.iou(thing[1]),
            default=None,
        )
        if best and box.iou(best[1]) >= 0.5:
            things[scan.id_of(found.number)] = best
            tally["boxes that are right"].append(True)
            if KIND_OF.get(best[0]) in ("seat", "sofa", "table", "bed", "storage"):
                tally["kind right"].append(KIND_OF.get(found.category) == KIND_OF[best[0]])
            if truth.room and best[0] in ("chair", "office_chair", "armchair", "sofa", "double_bed", "cabinet"):
                tally["front within 20 degrees"].append(np.cos(box.yaw - best[1].yaw) > np.cos(np.radians(20)))
        elif box.footprint.intersection(doubtful).area < box.footprint.area / 2:
            tally["boxes that are right"].append(False)
    tally["found"] += [True] * len(things) + [False] * (len(truth.things) - len(things))
    return things


def score_groups(scan, things, truth, tally):
    designs = [
        (things[a][2], things[b][2]) for g in scan.groups for a, b in combinations(g, 2) if {a, b} <= things.keys()
    ]
    right = [a == b for a, b in designs if a == b or not any({a, b} <= group for group in truth.unsure)]
    copies = sum(a[2] == b[2] for a, b in combinations(truth.things, 2))
    tally["pairs that are right"] += right
    tally["copies paired"] += [True] * sum(right) + [False] * (copies - sum(right))


def score_building(scan, to_truth, room, tally):
    outline, true = (
        shapely.Polygon(to_truth(np.pad(scan.room.outline, ((0, 0), (0, 1))))[:, :2]),
        shapely.Polygon(room.outline),
    )
    tally["outline IoU over 0.9"].append(
        outline.is_valid and outline.intersection(true).area > 0.9 * outline.union(true).area
    )
    for kind, listed in (("door", scan.room.doors), ("window", scan.room.windows)):
        places, real = [to_truth([*one.center, 0])[:2] for one in listed], [o for o in room.openings if kind in o.kind]
        for opening in real:
            tally[f"{opening.kind}s found"].append(
                any(np.hypot(*(at - opening.centre)) < 0.3 * opening.width for at in places)
            )
        tally[f"{kind}s that are right"] += [
            any(np.hypot(*(at - o.centre)) < 0.5 * o.width for o in real) for at in places
        ]


def pair_rows(workspace, things):
    instances = imported_instances(workspace.store, list(things))
    for a, b in combinations([(Specimen.of(one.found, one.points), things[one.id][2]) for one in instances], 2):
        if (gaps := size_gaps(a[0], b[0])).max() < 0.45:
            yield a[1] == b[1], 1, a[0].is_seat and b[0].is_seat, *-gaps, *-np.array(misfits(a[0], b[0]))


def fit_pairs(rows):
    same, features = np.array(rows)[:, 0], np.array(rows)[:, 1:]

    def loss(weights):
        return np.logaddexp(0, (1 - 2 * same) * (features @ weights)).sum() + features.var(0) @ weights**2 / 2

    print(f"{same.sum():.0f} of {len(same)} pairs are copies. Even odds, seat odds, size weights and misfit weights:")
    print(minimize(loss, np.zeros(features.shape[1])).x.round(1))


def measure(rooms, folders, with_pairs=False):
    tally, rows = defaultdict(list), []
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "work"), [folder, *folders])
        for path, truth in rooms(Path(folder)):
            scan, to_truth = imported(workspace, path, truth, tally)
            things = matched(scan, to_truth, truth, tally)
            score_groups(scan, things, truth, tally)
            if truth.room:
                score_building(scan, to_truth, truth.room, tally)
            rows += pair_rows(workspace, things) if with_pairs else []
    seconds = tally.pop("seconds")
    for name in [*MEASURES, *sorted(tally.keys() - set(MEASURES))]:
        print(f"{name}: {sum(tally[name]) / max(len(tally[name]), 1):.0%} ({sum(tally[name])} of {len(tally[name])})")
    print(f"CPU seconds a room: median {np.median(seconds):.1f}, most {max(seconds):.1f}")
    if with_pairs:
        fit_pairs(rows)


def write_scan(path, millions):
    """A binary PLY of exactly that many million coloured points of one room."""
    from roomwright.training.rooms.furnishing import furnished_room
    from roomwright.training.rooms.scanner import dense_scan
    from roomwright.training.rooms.stock import Stock

    room, left = furnished_room(Stock(), 3, "living"), int(millions * 1e6)
    with path.open("wb") as file:
        fields = [f"float {axis}" for axis in "xyz"] + [f"uchar {name}" for name in ("red", "green", "blue")]
        properties = "".join(f"property {one}\n" for one in fields)
        file.write(f"ply\nformat binary_little_endian 1.0\nelement vertex {left}\n{properties}end_header\n".encode())
        for seed in range(10**6):
            scan = dense_scan(room, seed, rays=2_600_000)[:left]
            rows = np.zeros(len(scan.points), [("point", "<f4", 3), ("colour", "u1", 3)])
            rows["point"], rows["colour"] = scan.points, np.outer(scan.owners + 3, (37, 59, 83)) % 256
            file.write(rows.tobytes())
            if not (left := left - len(rows)):
                return


def import_once(path):
    started, workspace = time.perf_counter(), Workspace(path.with_name("work"), [path.parent])
    reply = import_scan(workspace, path=str(path))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    figures = {"seconds": time.perf_counter() - started, "cpu": time.process_time(), "GB": usage.ru_maxrss / 1e6}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}), reply["summary"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("labelled").add_argument("folder", type=Path)
    for name in ("simulated", "pairs"):
        simulated = commands.add_parser(name)
        simulated.add_argument("--count", type=int, default=60)
        simulated.add_argument("--library", type=Path, default=LIBRARY)
    commands.add_parser("size").add_argument("millions", type=float, nargs="+")
    commands.add_parser("import", help="time one file").add_argument("path", type=Path)
    commands.add_parser("write", help="write the file that `size` times").add_argument("arguments", nargs=2)
    options = parser.parse_args()
    if options.command == "labelled":
        measure(lambda _: labelled_rooms(options.folder.resolve()), [options.folder.resolve()])
    elif options.command in ("simulated", "pairs"):
        measure(lambda folder: simulated_rooms(options.count, options.library, folder), [], options.command == "pairs")
    elif options.command == "import":
        import_once(options.path)
    elif options.command == "write":
        write_scan(Path(options.arguments[0]), float(options.arguments[1]))
    for millions in getattr(options, "millions", []):
        # Each in a process of its own, since a child's peak memory starts at its parent's.
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, __file__, "write", path := f"{folder}/room.ply", str(millions)], check=True)
            print(f"{millions:g} million points:", end=" ", flush=True)
            subprocess.run([sys.executable, __file__, "import", path], check=True)


if __name__ == "__main__":
    main()
