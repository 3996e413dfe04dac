"""Points as rows of text, and as NumPy arrays."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from roomwright.formats.scan_files.base import (
    MOST_POINTS,
    Points,
    ScanFile,
    Unreadable,
    check_complete,
    check_count,
    from_columns,
    wanted_fields,
)
from roomwright.formats.scan_files.colours import as_bytes, colour_fields

MOST_LINES_OF_HEADING = 1000
_NUMBER = r"""["']?[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|inf)["']?"""
_ROW = re.compile(rf"\s*{_NUMBER}(?:[\s,;|]+{_NUMBER}){{2}}(?![\w:/-])", re.IGNORECASE)
_UNIT_IN_BRACKETS = re.compile(r"\s*[(\[][^)\]]*[)\]]")


def numbers(
    lines: Iterable[str] | Iterable[bytes],
    columns: Sequence[int],
    delimiter: str | None = None,
    most: int | None = None,
) -> Points:
    try:
        rows = most or MOST_POINTS + 1
        return np.loadtxt(lines, delimiter=delimiter, usecols=columns, quotechar='"', ndmin=2, max_rows=rows)
    except ValueError as error:
        row = re.search(r"at row (\d+)(?:, column \d+\.| with \d+ columns)$", str(error))
        place = f" near point {int(row[1]):,}" if row else ""
        raise Unreadable(f"a row{place} is cut short or holds something other than plain numbers") from None


def _delimiter(row: str) -> str | None:
    if mark := next((mark for mark in ";|" if mark in row), None):
        return mark
    return "," if "," in row and not re.search(r"\d\s+\S*\d\s+[-+.\d]", row) else None


def _names(line: str) -> list[str]:
    """The columns that a line names, if x, y and z are among them."""
    line = _UNIT_IN_BRACKETS.sub("", line).lstrip("/# ")
    names = [name.strip(" \t\"'") for name in re.split(r"[,;|\t]" if re.search(r"[,;|\t]", line) else " +", line)]
    return names if {name.lower() for name in names} >= set("xyz") else []


def _usual_names(row: str, delimiter: str | None) -> list[str]:
    """Rows with no header are x y z, then perhaps an intensity, then red, green and blue if those are bytes."""
    cells = [cell.strip() for cell in row.split(delimiter)]
    start = 4 if len(cells) in (7, 10) else 3
    is_colour = [cell.isdecimal() and len(cell) < 4 and int(cell) < 256 for cell in cells[start : start + 3]]
    return [*"xyz", *["intensity"] * (start - 3), *"rgb"] if is_colour == [True] * 3 else list("xyz")


def read_rows(path: Path) -> ScanFile:
    """Rows that begin x y z, or whose columns a header names, after any title or count."""
    try:
        return _rows(path, coloured=True)
    except Unreadable:  # a gap in the colours is no reason to lose the points
        return _rows(path, coloured=False)


def _rows(path: Path, coloured: bool) -> ScanFile:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines, heading = (line for line in file if line.strip(" \t\r\n,;|\x1a")), [""]
        for first in islice(lines, MOST_LINES_OF_HEADING):
            if _ROW.match(first[:500]) or (_names(heading[-1]) and re.search(r"\d", first)):
                break
            heading.append(first[:2000].strip())
        else:
            raise Unreadable("no line near its top begins with three numbers in UTF-8 text")
        delimiter = _delimiter(first[:500])
        names = _names(heading[-1]) or _usual_names(first[:500], delimiter)
        rows: Iterable[str] = chain([first], lines)
        if path.suffix.lower() == ".pts":  # each of its scans opens with a count
            rows = (row for row in rows if not row.strip().isdecimal())
        if delimiter != ",":
            if re.search(r"\d,\d{3}[.,]|\.\d{3},", first):
                raise Unreadable("its numbers have separators of thousands; save them plain")
            rows = (row.replace(",", ".") for row in rows)
        wanted = [name for name in wanted_fields(names) if coloured or name not in colour_fields(names)]
        table = numbers(rows, [names.index(name) for name in wanted], delimiter)
    if heading[-1].isdecimal() and len(heading[-1]) < 20 and len(table) < int(heading[-1]):
        check_complete(int(heading[-1]), len(table))
    return from_columns(dict(zip(wanted, table.T, strict=True)))


def read_npy(path: Path) -> ScanFile:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim < 2 or not 3 <= array.shape[-1] <= 16 or array.dtype.kind not in "fiu":
        raise Unreadable(f"it holds an array of shape {array.shape}, not numbers of shape [points, 3]")
    check_count(array.size // array.shape[-1])
    rows = array.reshape(-1, array.shape[-1])
    # Columns 4 to 6 are colours if they are bytes, or shares that are not all of unit length as normals are.
    shades = np.asarray(rows[:: 1 + len(rows) // 1000, 3:6], float)
    in_range = shades.shape[1] == 3 and ((shades >= 0) & (shades <= 255)).all()
    coloured = in_range and not np.allclose(np.linalg.norm(shades, axis=1), 1, atol=0.02)
    return ScanFile(np.array(rows[:, :3], float), colours=as_bytes(np.array(rows[:, 3:6])) if coloured else None)
