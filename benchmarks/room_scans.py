"""How well and how fast import_scan finds simulated rooms.

    python benchmarks/room_scans.py rooms [--count 30] [--library Scopia.sh3f]
    python benchmarks/room_scans.py size 5 50

The furniture is the Scopia library of Debian's sweethome3d-furniture (CC BY 3.0), on which nothing in Roomwright is
trained. Needs embreex.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.network import CATEGORIES
from roomwright.scans.rooms.simulation.furnishing import furnished_room, rearranged
from roomwright.scans.rooms.simulation.scanner import scanned
from roomwright.scans.rooms.simulation.stock import Piece, catalogue_stock
from roomwright.scans.rooms.voxels import evened
from roomwright.store.scans import Scans
from roomwright.tools import Workspace, import_scan, job

LIBRARY = Path("/usr/share/sweethome3d/furniture/Scopia.sh3f")
MODELS = {
    "chair": "chair chair3 chair4 silla_teca office_chair tubular_chair kids_desk_chair plastic_chair "
    "white_kitchen_chair modern_armchair",
    "armchair": "armchair armchair1 armchair2 armchair3 rattanArmchair",
    "stool": "bar_chair kitchen_stool",
    "sofa": "clear_sofa simple_sofa beige_sofa_2seats beige_sofa burlap_sofa leather_sofa sofa_white_beige rattanSofa",
    "table": "black_table table4 metal_glass_table wooden_office_alder_table wooden_office_teak_table "
    "white_kitchen_table round-table",
    "desk": "wooden_table_office desk_table kids_desk_table kids_wooden_desk table-on-trestles table-with-leaning-feet",
    "coffee_table": "saloon_table coffee_table living_room_table table_wood_and_iron coffee-table2 rattanTable",
    "bed": "bed1 iron_bed children_bed captains-bed crib",
    "nightstand": "children_table clothes-basket",
    "cabinet": "wardrobe1 box_room office_box kids_shelves clothes_washing_machine chest-freezer changing-table",
    "other": "living_lamp ficus vase5 maceta puff",
    "small": "little_lamp1 little_lamp2 apple_pc tv",
}


def library_stock(path):
    from roomwright.training.sweethome import library_entries, library_mesh

    library = zipfile.ZipFile(path)
    entries = {entry["id"].partition("#")[2]: entry for entry in library_entries(library)}
    piece = cache(lambda name, role: Piece.stood(name, role, library_mesh(library, entries[name])))
    return lambda role, rng: piece(str(rng.choice(MODELS[role].split())), role)


def finished(workspace, reply):
    while reply.get("state") == "running":
        reply = job(workspace, id=reply["job"])
    return reply


def measure(workspace, name, room, seed, tally, rescan_of=None):
    """Imports one scan, tilted and far from the origin, and gives the true design of each instance found."""
    rng = np.random.default_rng(seed)
    truth = scanned(room, seed, stations=int(rng.integers(4, 9)), noise=0.005)
    tilt, shift = Rotation.from_euler("zx", rng.uniform((0, -10), (360, 10)), degrees=True), (5e5, 4e6, 100)
    np.save(path := workspace.allowed[0] / "scan.npy", tilt.apply(truth.points) + shift)
    started, arguments = time.process_time(), {"path": str(path), "scan": name, "rescan_of": rescan_of}
    try:
        finished(workspace, import_scan(workspace, **arguments))
    except Refusal:
        tally["asked which way is up"] += 1
        finished(workspace, import_scan(workspace, **arguments, up="z"))
    tally["seconds"] += time.process_time() - started
    scans = Scans(workspace.store)
    scan = scans.load(name)
    levelling = Levelling(np.array(scan.rotation), scan.scale, np.array(scan.origin))

    def restored(points):
        return tilt.inv().apply(levelling.undo(np.asarray(points, float)) - shift)

    outline = shapely.LinearRing(restored(np.pad(scan.room.outline, ((0, 0), (0, 1))))[:, :2])
    tally["outlines"].append(shapely.hausdorff_distance(outline, shapely.LinearRing(room.outline), densify=0.02))
    doors = [restored([*door.center, 0]) for door in scan.room.doors]
    tally["doors"] += len(doors)
    tally["doors right"] += any(np.hypot(door[0] - room.door, door[1]) < 0.1 for door in doors)

    # Overlap is counted on points 2 cm apart, so that it measures area. Those within 3 cm of the floor are left out.
    raised = truth.points[truth.points[:, 2] > 0.03]
    probes = evened(raised, 0.02)
    true = truth.owners[truth.points[:, 2] > 0.03][KDTree(raised, balanced_tree=False).query(probes)[1]]
    nearest = KDTree(restored(scans.array(scan.points))).query(probes, distance_upper_bound=0.02)[1]
    table = np.zeros((len(room.things) + 1, scan.last_number + 1))
    np.add.at(table, (true, np.append(scans.array(scan.owners), 0)[nearest]), 1)
    overlap = (table / (table.sum(0) + table.sum(1)[:, None] - table + 1e-9))[1:]
    overlap[:, 0] = 0
    by_number, designs = {found.number: found for found in scan.instances}, {}
    heading = np.degrees(np.arctan2(*np.diff(restored([(0, 0, 0), (1, 0, 0)]), axis=0)[0, 1::-1]))
    for thing, row in zip(room.things, overlap, strict=True):
        role, found = thing.piece.role, by_number.get(int(row.argmax())) if row.max() > 0.5 else None
        if found:
            designs[scan.id_of(found.number)] = thing.piece.identity
        if thing.on_floor:
            tally["overlaps"].append((role, row.max()))
        if thing.on_floor and found:
            kind = role.replace("desk", "table")
            tally["named"].append(found.category == (kind if kind in CATEGORIES else "object"))
            if role in ("chair", "armchair", "sofa", "bed", "cabinet", "desk"):
                tally["fronts"].append(abs((found.pose.yaw + heading - np.degrees(thing.motion.yaw) + 180) % 360 - 180))
    tally["instances"] += len(scan.instances)
    tally["instances right"] += len(designs)
    return scan, designs


def count_pairs(tally, kind, groups, designs, wanted):
    """A pair is right if both are found things of one design."""
    proposed = [pair for group in groups for pair in combinations(group, 2) if wanted(*pair)]
    tally[f"{kind} proposed"] += len(proposed)
    tally[f"{kind} right"] += sum(designs.get(a, a) == designs.get(b, b) for a, b in proposed)
    tally[f"{kind} true"] += sum(designs[a] == designs[b] and wanted(a, b) for a, b in combinations(designs, 2))


def share(part, whole):
    return f"{part / max(whole, 1):.1%} ({part} of {whole})"


def rooms(stock, seeds, rescans):
    first, second = (Counter({key: [] for key in ("outlines", "overlaps", "named", "fronts")}) for _ in range(2))
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            workspace, room = Workspace(Path(folder, "work"), [folder]), furnished_room(stock, seed)
            scan, designs = measure(workspace, "a", room, seed, first)
            count_pairs(first, "pairs", scan.groups, designs, lambda a, b: True)
            if seed in seeds[:rescans]:
                scan, later = measure(workspace, "b", rearranged(room, seed), seed + 500, second, rescan_of="a")
                count_pairs(first, "rescan pairs", scan.groups, designs | later, lambda a, b: a[0] != b[0])
    overlaps, outlines = np.array([value for _, value in first["overlaps"]]), np.array(first["outlines"])
    for least in (0.5, 0.75, 0.9):
        print(f"floor-standing things found at IoU > {least}:", share((overlaps > least).sum(), len(overlaps)))
    for role in MODELS:
        if own := [value > 0.5 for name, value in first["overlaps"] if name == role]:
            print(f"  {role}:", share(sum(own), len(own)))
    print("instances that are one real thing:", share(first["instances right"], first["instances"]))
    for kind in ("pairs", "rescan pairs"):
        print(f"{kind} right:", share(first[f"{kind} right"], first[f"{kind} proposed"]), end="; ")
        print("true ones proposed:", share(first[f"{kind} right"], first[f"{kind} true"]))
    print("outlines within 5 cm:", share((outlines < 0.05).sum(), len(outlines)), end="; ")
    print(f"median {100 * np.median(outlines):.1f} cm, worst {100 * outlines.max():.1f} cm")
    print("doors found:", share(first["doors right"], len(seeds)), f"with {first['doors']} proposed")
    print("categories right:", share(sum(first["named"]), len(first["named"])))
    print("fronts within 15 degrees:", share(sum(turn < 15 for turn in first["fronts"]), len(first["fronts"])))
    print(f"asked which way is up: {first['asked which way is up']}; CPU a scan: {first['seconds'] / len(seeds):.1f} s")


def write_scan(path, millions):
    """A binary PLY of exactly that many million points of one room."""
    room, left = furnished_room(catalogue_stock, 3), int(millions * 1e6)
    with path.open("wb") as file:
        properties = "".join(f"property float {axis}\n" for axis in "xyz")
        file.write(f"ply\nformat binary_little_endian 1.0\nelement vertex {left}\n{properties}end_header\n".encode())
        for seed in range(10**6):
            points = scanned(room, seed, rays=2_600_000).points[:left]
            file.write(points.astype("<f4").tobytes())
            if not (left := left - len(points)):
                return


def import_once(path):
    started, workspace = time.perf_counter(), Workspace(path.with_name("work"), [path.parent])
    reply = finished(workspace, import_scan(workspace, path=str(path)))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    figures = {"seconds": time.perf_counter() - started, "cpu": time.process_time(), "GB": usage.ru_maxrss / 1e6}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}), reply["summary"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    accuracy = commands.add_parser("rooms")
    accuracy.add_argument("--count", type=int, default=30)
    accuracy.add_argument("--rescans", type=int, default=10)
    accuracy.add_argument("--library", type=Path, default=LIBRARY)
    commands.add_parser("size").add_argument("millions", type=float, nargs="+")
    commands.add_parser("import", help="time one file").add_argument("path", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "rooms":
        rooms(library_stock(arguments.library), range(arguments.count), arguments.rescans)
    elif arguments.command == "import":
        import_once(arguments.path)
    for millions in getattr(arguments, "millions", []):
        with tempfile.TemporaryDirectory() as folder:
            write_scan(path := Path(folder, "room.ply"), millions)
            print(f"{millions:g} million points:", end=" ", flush=True)
            subprocess.run([sys.executable, __file__, "import", str(path)], check=True)


if __name__ == "__main__":
    main()
