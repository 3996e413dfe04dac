"""A furniture list as spreadsheets hold it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roomwright.catalog.categories import category_of
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.formats.exported import Exported
from roomwright.formats.plans.naming import category_in
from roomwright.formats.plans.plan import FloorPlan, Options, Thing, shape_named
from roomwright.formats.standing import standing_of
from roomwright.formats.text import decoded
from roomwright.formats.units import BARE, METRES, Unit, length_in, unit_by_size
from roomwright.layout.integrity import check_limits
from roomwright.schemas.scene import MOST_OBJECTS, Scene

FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
HEADINGS = {
    heading: column
    for column, headings in {
        "id": "id,tag",
        "label": "label,name,item,item name,description,product,product name,piece,object,furniture",
        "category": "category,type,kind",
        "count": "count,quantity,qty,pcs",
        "size": "size,dimensions,w x d x h,wxdxh",
        **{
            "width": "width,w",
            "depth": "depth,d",
            "height": "height,h",
            "length": "length,l",
            "diameter": "diameter,dia",
        },
        **{"x": "x", "y": "y", "z": "z,elevation", "yaw": "yaw", "shape": "shape", "unit": "unit,units"},
    }.items()
    for heading in headings.split(",")
}
SIDES = ("width", "depth", "height")
UNIT_WORDS: dict[str, Unit] = {unit: unit for unit in METRES} | {
    "inch": "in",
    "inches": "in",
    "feet": "ft",
    "metres": "m",
    "meters": "m",
}
MOST_TITLE_ROWS = 20
Residual = dict[str, str]


def write(scene: Scene, files: Path) -> Exported:
    """Text that a spreadsheet would run starts with an apostrophe. The byte-order mark tells Excel that it is UTF-8."""
    standing, text = standing_of(scene), io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(
        ["id", "category", "label", "width_m", "depth_m", "height_m", "shape", "x_m", "y_m", "z_m", "yaw_deg", "layout"]
    )
    for item in scene.objects:
        words = ["'" * bool(FORMULA.match(word)) + word for word in (item.id, item.category, item.label or "")]
        place = (item.pose.x, item.pose.y, item.pose.z, item.pose.yaw) if item.pose else ("",) * 4
        state = "" if item.pose else "; left out" if item.left_out else "; not placed"
        table.writerow([*words, *item.size, item.shape, *place, standing.label + state])
    return Exported(
        text.getvalue().encode("utf-8-sig", "replace"), ["Only the objects are listed, not the room or the relations."]
    )


def _heading(cell: str) -> tuple[str | None, Unit | None]:
    words = re.findall(r"[a-z]+", cell.lower())
    unit = UNIT_WORDS.get(words[-1]) if len(words) > 1 else None
    words = words[: -1 if unit or words[-1:] in (["deg"], ["degrees"]) else None]
    name = " ".join(words).removesuffix(" in")
    return HEADINGS.get(name) or HEADINGS.get(name.removesuffix(" w x d x h").removesuffix(" wxdxh")), unit


def _table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header and the numbered rows below it, with whichever separator gives the most known columns."""
    candidates = []
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for line, row in zip(range(MOST_TITLE_ROWS), rows, strict=False):
            if (columns := {_heading(cell)[0] for cell in row} - {None}) & {"id", "label", "category"}:
                candidates.append((len(columns), -line, separator, row))
    if not candidates:
        raise Refusal(
            "No header row names a name, category or id column. Others are width, depth, height and quantity."
        )
    _, line, separator, header = max(candidates, key=lambda candidate: candidate[:2])
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    body = []
    for number, row in enumerate(rows):
        if number > -line and any(map(str.strip, row)) and row != header and not row[0].startswith("#"):
            body.append((rows.line_num, row))
            check_limits(len(body))
    return header, body


def _size_cells(row: Residual, category: str) -> list[str]:
    """Width, depth and height as they are written. A length is whichever of the first two suits the category."""
    if whole := row.get("size"):
        cells = [cell.strip() for cell in re.split(r"[x\u00d7*]", whole.lower())]
        unit = re.search(r'(?:[a-z]+|")$', cells[-1])
        if len(cells) not in (2, 3):
            raise ValueError("size: write it as width x depth x height")
        return [f"{cell} {unit[0]}" if unit and BARE.fullmatch(cell) else cell for cell in cells] + [
            row.get("height", "")
        ] * (len(cells) == 2)
    width, depth, height = (row.get(side) or row.get("diameter", "") * (side != "height") for side in SIDES)
    known, length = category_of(category), row.get("length", "")
    if length and not depth:
        return (
            [width, length, height]
            if known and known.size[1] > known.size[0] and known.use != "table"
            else [length, width, height]
        )
    return [width or length, depth, height]


def _category(row: Residual) -> str:
    stated, title = row.get("category", ""), row.get("label") or row.get("id", "")
    return stated if category_of(stated) or (stated and "id" in row) else category_in(title) or stated or title


def _unit(rows: list[Residual], stated: Unit | None, notes: list[str]) -> Unit:
    """The unit of sizes that give none: the caller's, or else the one that makes the furniture its usual size."""
    pairs = []
    for row in rows:
        known = category_of(category := _category(row))
        with suppress(ValueError):  # reported with its line when the row is read
            for cell, usual in zip(_size_cells(row, category), known.size if known else (0, 0, 0), strict=True):
                if BARE.fullmatch(cell) and (drawn := length_in(cell, "m")) > 0:
                    pairs.append((drawn, usual))
    if stated or not pairs:
        return stated or "m"
    known_pairs = [pair for pair in pairs if pair[1]]
    unit = unit_by_size(*zip(*known_pairs, strict=True)) if known_pairs else None
    if not (unit := unit or ("m" if max(pairs)[0] <= 3 else None)):
        raise Refusal(
            "units: the sizes have no unit, and it cannot be told from them. Give units: m, cm, mm, in or ft."
        )
    notes.append(f"Sizes with no unit are taken as {unit}, which suits the furniture.")
    return unit


def _things(row: Residual, unit: Unit, assumed: list[str]) -> Iterator[Thing]:
    def length(column: str, cell: str) -> float:
        try:
            return length_in(cell, unit)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None

    known = category_of(category := _category(row))
    cells, name = _size_cells(row, category), row.get("id") or (row.get("label") or category).lower()
    if not known and not all(cells):
        raise ValueError("it is not in the catalogue, so it needs a width, depth and height")
    usual = known.size if known else (0, 0, 0)
    width, depth, height = (
        length(side, cell) if cell else default for side, cell, default in zip(SIDES, cells, usual, strict=True)
    )
    if not 0.001 <= min(width, depth, height) <= max(width, depth, height) <= 100:
        raise ValueError("a size is not between 1 mm and 100 m; check its unit")
    assumed += [name[:40]] * (not all(cells))
    count, yaw = (
        re.fullmatch(r"(\d{1,4})(?:[.,]0{1,2})?", row.get("count") or "1"),
        re.fullmatch(r"[-+]?\d{1,4}(?:[.,]\d+)?(?:e-\d+)?", row.get("yaw") or "0"),
    )
    if not count or int(count[1]) > MOST_OBJECTS or not yaw:
        raise ValueError(
            "yaw: it is not a number of degrees"
            if not yaw
            else f"quantity: it is not a whole number up to {MOST_OBJECTS:,}"
        )
    is_round = row.get("diameter") or (known and known.shape == "round" and not any(cells))
    shape = shape_named(row.get("shape", "").lower(), is_round)
    thing = Thing(name, category, (width, depth, height), shape=shape, label=row.get("label") or None)
    if row.get("x") or row.get("y"):
        if count[1] != "1":
            raise ValueError("several things cannot have one x and y; give each a row")
        x, y, z = (length(axis, row.get(axis) or "0" * (axis == "z")) for axis in "xyz")
        thing = thing._replace(centre=complex(x, y), z=z, yaw=float(yaw[0].replace(",", ".")))
    copies = int(count[1])
    yield from (
        thing._replace(name=f"{name[:56]}_{number}") if copies > 1 else thing for number in range(1, copies + 1)
    )


def _row(cells: list[str], columns: dict[str, tuple[int, Unit | None]]) -> Residual:
    """A row by column, with each bare length given the unit that its row or its heading states."""
    row = {column: cells[place].strip() if place < len(cells) else "" for column, (place, _) in columns.items()}
    for column, (_, unit) in columns.items():
        cell, unit = row[column], unit or UNIT_WORDS.get(row.get("unit", "").lower())
        if column in ("id", "label", "category"):
            row[column] = cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell
        elif cell.lower() in ("-", "n/a", "?"):
            row[column] = ""
        elif (
            unit
            and column not in ("count", "yaw", "shape", "unit")
            and cell[-1:].isdigit()
            and not re.search("['\"a-df-wyz]", cell.lower())
        ):
            row[column] = f"{cell} {unit}"
    return row


def read(data: bytes, options: Options) -> FloorPlan:
    text = decoded(data)
    try:
        header, body = _table(text)
    except csv.Error:
        raise Refusal("The file is not a table: a quotation mark is not closed, or a cell is too long.") from None
    columns: dict[str, tuple[int, Unit | None]] = {}
    for place, cell in enumerate(header):
        if (heading := _heading(cell))[0]:
            columns.setdefault(heading[0], (place, heading[1]))
    plan, used, assumed, faults = FloorPlan(), {place for place, _ in columns.values()}, list[str](), []
    rows = {}
    for line, cells in body:
        row = _row(cells, columns)
        if any(map(str.strip, cells[len(header) :])):
            faults.append(
                f"line {line}: it has more cells than the header. Put quotes round a cell with a decimal comma."
            )
        elif line == body[-1][0] and len(cells) < len(header) and not text.endswith(("\n", "\r")):
            faults.append(
                f"line {line}: it stops before its last column, so the file may be cut short. Complete the row."
            )
        elif re.fullmatch(r"(?i)((sub|grand )?total|sum)?:?", _category(row)):
            plan.notes.append(f"Skipped line {line}, which names no furniture.")
        else:
            rows[line] = row
    refuse_if(faults)
    unit = _unit(list(rows.values()), options.units, plan.notes)
    for line, row in rows.items():
        try:
            plan.things += _things(row, unit, assumed)
        except ValueError as error:
            faults.append(f"line {line}: {error}.")
        check_limits(len(plan.things))
    refuse_if(faults or ["The list has no furniture below its header."] * (not plan.things))
    ignored = [cell.strip()[:20] for place, cell in enumerate(header) if place not in used and cell.strip()]
    plan.notes += [f"Catalogue sizes fill what is missing: {listed(assumed)}."] * bool(assumed)
    plan.notes += ["length is taken as a bed's depth or a table's width."] * ("length" in columns)
    plan.notes += [f"Ignored columns: {listed(ignored)}."] * bool(ignored)
    return plan
