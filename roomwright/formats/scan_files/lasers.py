"""PCD, LAS, LAZ and E57, through the libraries of the `scans` extra."""

import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from roomwright.formats.scan_files.base import (
    MOST_BYTES,
    Z_UP,
    Points,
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
from roomwright.formats.scan_files.colours import as_bytes, colour_fields
from roomwright.formats.scan_files.text import numbers

POINTS_AT_ONCE = 1_000_000
# GeoTIFF's keys for the coordinate system and its units, and EPSG's codes for the metre, foot and US survey foot.
PROJECTION, LEVEL_UNIT, VERTICAL_UNIT = 3072, 3076, 4099
EPSG_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


def read_pcd(path: Path) -> ScanFile:
    import pypcd4

    with path.open("rb") as file:
        lines = [""]
        while len(lines) < 100 and not lines[-1].startswith("DATA"):
            lines.append(file.readline(10_000).decode("ascii", "replace").strip())
        header = pypcd4.MetaData.parse_header(lines)
        check_count(header.points)
        if sum(header.count) > 10_000:
            raise Unreadable("its header is wrong: it declares thousands of numbers for each point")
        row = header.build_dtype()
        if header.data == "ascii":
            wanted = wanted_fields(row.names)
            table = numbers(file, [row.names.index(name) for name in wanted])
            check_complete(header.points, len(table))
            return from_columns(dict(zip(wanted, table.T, strict=True)))
        size = path.stat().st_size - file.tell()
        if header.data == "binary":  # PCL pads a file to a whole page
            padding = 0 <= size - header.points * row.itemsize <= 4096
            check_complete(header.points, header.points if padding else size // row.itemsize)
        else:
            packed, unpacked = struct.unpack("<II", file.read(8))
            if packed > size - 8:
                raise Unreadable(f"it is cut short: it declares {packed:,} bytes of points and holds {size - 8:,}")
            check_complete(header.points, unpacked // row.itemsize)
            if unpacked > MOST_BYTES:
                raise Unreadable(f"it unpacks to {unpacked:,} bytes and the limit is {MOST_BYTES:,}")
    return from_columns(columns_of(pypcd4.PointCloud.from_path(path).pc_data))


def _unit_of_system(code: int) -> float | None:
    """Metres in the unit of a projected coordinate system, by its EPSG code."""
    if not 1024 <= code < 32767:  # GeoTIFF's range of EPSG codes
        return None
    import pyproj

    try:
        return float(pyproj.CRS.from_epsg(code).axis_info[0].unit_conversion_factor)
    except pyproj.exceptions.CRSError:
        return None


def _las_units(header: Any) -> tuple[float | None, float | None]:
    """Metres in the level and the vertical unit, where the coordinate system names them."""
    for record in [*header.vlrs, *(header.evlrs or [])]:
        if hasattr(record, "geo_keys"):
            keys = {key.id: key.value_offset for key in record.geo_keys}
            level = EPSG_UNITS.get(keys.get(LEVEL_UNIT, 0)) or _unit_of_system(keys.get(PROJECTION, 0))
            return level, EPSG_UNITS.get(keys.get(VERTICAL_UNIT, 0))
        if hasattr(record, "string"):
            parts = [*re.split(r"VERT_?C", record.string, maxsplit=1), ""][:2]
            found = [re.findall(r'UNIT\["[^"]*(?:met|f[oe]{2}t)[^"]*",\s*([\d.]+)', part, re.I) for part in parts]
            level, vertical = (float(units[-1]) if units else None for units in found)
            return level, vertical
    return None, None


def read_las(path: Path) -> ScanFile:
    import laspy

    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as file:
        header = file.header
        check_count(count := header.point_count)
        if not header.are_points_compressed:
            held = (path.stat().st_size - header.offset_to_point_data) // header.point_format.size
            # Extended records and waveforms follow the points.
            more_follows = header.number_of_evlrs or header.start_of_waveform_data_packet_record
            check_complete(count, min(held, count) if more_follows else max(held, 0))
        name = label_field(header.point_format.extra_dimension_names)
        columns = {field: np.zeros(count, np.uint16) for field in colour_fields(header.point_format.dimension_names)}
        columns |= {name: np.zeros(count)} if name else {}
        points, done = np.empty((count, 3)), 0
        for chunk in file.chunk_iterator(POINTS_AT_ONCE):
            rows = slice(done, done := done + len(chunk))
            points[rows] = np.column_stack([chunk.x, chunk.y, chunk.z])
            for field, column in columns.items():
                column[rows] = chunk[field]
    check_complete(count, done)
    level, vertical = _las_units(header)
    if level and vertical:
        points[:, 2] *= vertical / level
    return replace(labelled(points, name, columns), metres=level, up=Z_UP)


def _e57_scan(file: Any, index: int) -> tuple[Points, NDArray[Any]]:
    """One scan in the file's own frame, and its colours or black.

    pye57 takes a pose's numbers in the order stored, which is not fixed.
    """
    header = file.get_header(index)
    if not header.point_count:
        return np.zeros((0, 3)), np.zeros((0, 3), np.uint8)
    data = file.read_scan(index, colors=True, transform=False, ignore_missing_fields=True)
    if "cartesianX" in data:
        points = np.column_stack([data[f"cartesian{axis}"] for axis in "XYZ"])
    else:
        reach, turn, rise = (data[f"spherical{name}"] for name in ("Range", "Azimuth", "Elevation"))
        points = reach[:, None] * np.column_stack(
            [np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)]
        )
    shades = [data[field] for field in colour_fields(data)] or [np.zeros(len(points), np.uint8)] * 3
    points, colours = (
        points[points.any(1)],
        np.column_stack(shades)[points.any(1)],
    )  # a ray with no return is stored at the scanner
    if header.node.isDefined("pose/rotation"):
        points = Rotation.from_quat([header["pose"]["rotation"][part].value() for part in "xyzw"]).apply(points)
    if header.node.isDefined("pose/translation"):
        points += [header["pose"]["translation"][axis].value() for axis in "xyz"]
    return np.asarray(points), colours


def read_e57(path: Path) -> ScanFile:
    import pye57

    with path.open("rb") as start:
        signature, declared = struct.unpack("<8s8xQ", start.read(24))
    if signature == b"ASTM-E57" and declared > (size := path.stat().st_size):
        raise Unreadable(f"it is cut short: it declares {declared:,} bytes and holds {size:,}")
    with pye57.E57(str(path)) as file:
        scans = range(file.scan_count)
        check_count(sum(file.get_header(index).point_count for index in scans))
        parts = [(np.zeros((0, 3)), np.zeros((0, 3), np.uint8)), *(_e57_scan(file, index) for index in scans)]
    points, colours = map(np.concatenate, zip(*parts, strict=True))
    return ScanFile(points, colours=as_bytes(colours), up=Z_UP)
