"""PLY: points, meshes and Gaussian splats.

trimesh reads meshes. Plain tables of points go straight to numpy, since trimesh holds several copies of a file at once.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh.exchange.ply import load_ply

from roomwright.formats.scan_files.base import (
    Columns,
    ScanFile,
    Unreadable,
    check_complete,
    check_count,
    columns_of,
    from_columns,
    label_field,
    labelled,
    wanted_fields,
)
from roomwright.formats.scan_files.colours import colour_fields
from roomwright.formats.scan_files.meshes import Samples
from roomwright.formats.scan_files.text import numbers

MOST_HEADER_BYTES = 1_000_000
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
}
SPLAT_FIELDS = ["opacity", "scale_0", "scale_1", "scale_2"]


@dataclass
class _Element:
    count: int
    types: dict[str, str] = field(default_factory=dict)
    has_lists: bool = False


def _header(file: BinaryIO) -> tuple[str, dict[str, _Element]]:
    """The encoding, and the elements that have any rows. Leaves `file` at the first row."""
    encoding, elements, element = "", {}, _Element(0)
    if file.readline(20).strip().lower() != b"ply":
        raise Unreadable("it does not begin as a PLY file does")
    while file.tell() < MOST_HEADER_BYTES and (line := file.readline(MOST_HEADER_BYTES)):
        match line.decode("ascii", "replace").split():
            case ["format", name, _] if name in BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal() and len(count) < 20:
                element = elements[name] = _Element(int(count))
            case ["property", "list", *_]:
                element.has_lists = True
            case ["property", kind, name] if kind in TYPES and name not in element.types:
                element.types[name] = TYPES[kind]
            case ["end_header"] if encoding and "vertex" in elements:
                return encoding, {name: one for name, one in elements.items() if one.count or name == "vertex"}
            case ["format" | "element" | "property" | "end_header", *_]:
                break
    raise Unreadable("its PLY header is damaged, or has no vertices")


def _table(path: Path, file: BinaryIO, encoding: str, vertex: _Element, alone: bool) -> Columns:
    names = list(vertex.types)
    wanted = wanted_fields(names) + [name for name in SPLAT_FIELDS if name in names]
    if encoding == "ascii":
        rows = numbers(file, [names.index(name) for name in wanted], most=None if alone else vertex.count)
        check_complete(vertex.count, len(rows))
        return dict(zip(wanted, rows.T, strict=True))
    row = np.dtype([(name, BYTE_ORDERS[encoding] + np.dtype(kind).str[1:]) for name, kind in vertex.types.items()])
    held = (path.stat().st_size - file.tell()) // row.itemsize
    check_complete(vertex.count, held if alone else min(held, vertex.count))
    return columns_of(np.memmap(path, row, "r", file.tell(), vertex.count))


def _solid_splats(columns: Columns) -> Columns:
    """Leaves out the faint splats, and the huge ones that stand for sky and haze. Scales are stored as logarithms."""
    widest = np.max([columns[name] for name in SPLAT_FIELDS[1:]], axis=0)
    solid = (columns["opacity"] > -1) & (widest < np.nanmedian(widest) + np.log(20))
    return {name: columns[name][solid] for name in wanted_fields(list(columns))}


def _mesh(file: BinaryIO, elements: dict[str, _Element]) -> ScanFile:
    file.seek(0)
    loaded = load_ply(file, fix_texture=False, skip_materials=True)
    raw, vertices = loaded["metadata"]["_ply_raw"], np.asarray(loaded["vertices"], float)
    check_complete(elements["vertex"].count, len(vertices))
    shades = {name: np.ravel(raw["vertex"]["data"][name]) for name in colour_fields(elements["vertex"].types)}
    if "face" not in elements:
        return labelled(vertices, None, shades)
    mesh = trimesh.Trimesh(vertices, loaded["faces"], process=False)
    if len(mesh.faces) < elements["face"].count:
        raise Unreadable(f"it is cut short: it declares {elements['face'].count:,} faces and holds {len(mesh.faces):,}")
    samples = Samples(mesh)
    corners, columns = mesh.faces[samples.faces, 0], dict[str, NDArray[Any]]()
    if len(shades) == 3:
        columns |= zip(shades, samples.blended(np.column_stack(list(shades.values()))).T, strict=True)
    if name := label_field(elements["vertex"].types):
        columns[name] = np.ravel(raw["vertex"]["data"][name])[corners]
    elif len(mesh.faces) == elements["face"].count and (name := label_field(elements["face"].types)):
        columns[name] = np.ravel(raw["face"]["data"][name])[samples.faces]
    return labelled(samples.points, name, columns)


def read_ply(path: Path) -> ScanFile:
    with path.open("rb") as file:
        encoding, elements = _header(file)
        vertex = elements["vertex"]
        check_count(vertex.count)
        if not vertex.count:
            return ScanFile(np.zeros((0, 3)))
        wanted_fields(list(vertex.types))
        if sum(element.count for element in elements.values()) > path.stat().st_size:
            raise Unreadable(f"it is cut short or its header is wrong: it is too small for {vertex.count:,} points")
        if "face" in elements or vertex.has_lists or next(iter(elements)) != "vertex":
            return _mesh(file, elements)
        columns = _table(path, file, encoding, vertex, alone=len(elements) == 1)
    return from_columns(_solid_splats(columns) if columns.keys() >= set(SPLAT_FIELDS) else columns)
