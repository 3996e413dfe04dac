"""Tools that write scenes to files and read them back."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from itertools import count as counting
from pathlib import Path
from typing import Annotated, get_args

from pydantic import Field, ValidationError
from shapely import Polygon

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.formats import scene_json
from roomwright.formats.exported import Exported
from roomwright.formats.plans.plan import Options, Plan
from roomwright.formats.standing import standing_of
from roomwright.formats.table import FORMATS, Read, Written, format_of
from roomwright.formats.units import Unit
from roomwright.relations.fields import Id, Name, Text
from roomwright.schemas.room import MOST_OUTLINE_POINTS
from roomwright.schemas.scene import Scene
from roomwright.store.atomic import write_atomically
from roomwright.tools.editing import commit, count, reply
from roomwright.tools.history import store_as, variants_of
from roomwright.tools.objects import with_items
from roomwright.tools.registry import Reply, explain, tool
from roomwright.tools.rooms import WALLS_SHOWN, wall_lines
from roomwright.tools.workspace import Workspace

NOT_WRITTEN = (".usdc", ".usdz", ".gltf", ".dwg", ".xlsx", ".png")  # suffixes that would promise another format
OPTIONS = {"units": ("dxf", "csv", "walls"), "layer": ("dxf",), "room": ("dxf", "sh3d", "roomplan")}


def _exported(scene: Scene, format: str, files: Path) -> Exported:
    if format == "json":
        return Exported(scene_json.write(scene, files))
    try:
        if module := FORMATS[format].writer:
            write = import_module(f"roomwright.formats.{module}").write
        else:
            write = getattr(import_module("roomwright.render.documents"), format)
    except ModuleNotFoundError as error:
        if error.name != "pxr":
            raise
        raise Refusal("usd needs OpenUSD. Install it in the server's environment: pip install usd-core") from None
    exported: Exported = write(scene, files)
    return exported


def _contents(
    workspace: Workspace, path: str | Path, scene: Scene, format: str, data: bytes, verdict: str
) -> dict[Path, bytes]:
    """Every file of an export, the main one first."""
    contents = {(target := workspace.writable(path)): data}
    if FORMATS[format].has_map:
        from roomwright.formats.simulation.occupancy import map_files

        for name, content in map_files(scene, f"{target.stem}-map", verdict).items():
            contents[workspace.writable(target.with_name(name))] = content
    return contents


def _in_the_way(contents: list[dict[Path, bytes]]) -> list[Path]:
    return [
        path
        for files in contents
        for path, data in files.items()
        if path.exists() and (path.stat().st_size != len(data) or path.read_bytes() != data)
    ]


@tool(destructive=True)
def export_scene(
    workspace: Workspace,
    *,
    scene: Id,
    format: Written | None = None,
    path: str | None = None,
    overwrite: bool = False,
    variants: bool = False,
) -> Reply:
    """Write a scene to a file and return its absolute path.

    format (default from path, else json): json is everything, reloadable. pdf, svg: a plan to scale with dimensions and
    a furniture list. html: a 3D viewer. dxf: CAD. csv: the furniture list. glb: 3D. sh3d: Sweet Home 3D. mjcf, usd:
    simulation, with an occupancy map. path is optional, in an allowed folder; it replaces a file only with overwrite.
    variants: true writes every variant of the last solve, each to its own file.

    Example: {"scene": "study", "format": "json"}
    """
    current, revision = workspace.store.load(scene)
    implied = format_of(path or "", get_args(Written))
    chosen, suffix = format or implied or "json", Path(path or "").suffix.lower()
    if suffix and not (format or implied):
        raise Refusal(f"format: {suffix} is not a suffix that tells it. Give one of {', '.join(get_args(Written))}.")
    if implied not in (None, chosen) or suffix in NOT_WRITTEN:
        raise Refusal(f"path: a file in {chosen} ends in {' or '.join(FORMATS[chosen].suffixes)}, not {suffix}.")
    layouts = {f"-v{n}": layout for n, layout in enumerate(variants_of(current), 1)} if variants else {"": current}
    made = {tag: (_exported(one, chosen, workspace.store.files), standing_of(one)) for tag, one in layouts.items()}

    def contents_at(place: Path) -> list[dict[Path, bytes]]:
        return [
            _contents(workspace, place.with_stem(place.stem + tag), layouts[tag], chosen, exported.data, standing.label)
            for tag, (exported, standing) in made.items()
        ]

    if path:
        contents = contents_at(workspace.writable(path))
        if not overwrite:
            refuse_if(f"path: {file} exists. Give another path, or overwrite: true." for file in _in_the_way(contents))
    else:
        # An earlier export that the user has since changed is theirs, so the name moves on.
        names = (f"{current.name}-r{revision}{f'-{n}' * (n > 1)}{FORMATS[chosen].suffixes[0]}" for n in counting(1))
        choices = (contents_at(workspace.exports / name) for name in names)
        contents = next(choice for choice in choices if overwrite or not _in_the_way(choice))
    for file, content in (entry for files in contents for entry in files.items()):
        write_atomically(file, content)

    (main, *others), ((_, notes), standing) = map(str, contents[0]), next(iter(made.values()))
    unplaced = [item.id for item in current.objects if not item.pose]
    absent = [f"Not placed, so not shown: {listed(unplaced)}."] * bool(unplaced and chosen not in ("json", "csv"))
    state = f", marked {standing.label}" if standing.failing else f", which is {standing.label}"
    if variants:
        states = Counter(standing.label for _, standing in made.values())
        state = f", in files ending -v1 to -v{len(made)}: {', '.join(f'{n} {label}' for label, n in states.items())}"
    return reply(f"Wrote {current.name} as {chosen}{state}.", path=main, map=others, notes=[*notes, *absent])


def _source(workspace: Workspace, path: str, format: str | None) -> tuple[str, bytes]:
    source = workspace.readable(path)
    if not (chosen := format or format_of(source, get_args(Read))):
        hint = "For a mesh use add_objects. Save a DWG as DXF, and a spreadsheet as CSV."
        raise Refusal(f"format: the file's suffix does not tell it. Give one of {', '.join(get_args(Read))}. {hint}")
    if source.stat().st_size > (most := FORMATS[chosen].most_megabytes) * 10**6:
        raise Refusal(f"path: {source.name} is over the limit of {most} MB for {chosen}.")
    data = source.read_bytes()
    is_scan = chosen == "json" and not format and b'"walls"' in data and b'"roomwright"' not in data
    return "roomplan" if is_scan else chosen, data


def _add_list(workspace: Workspace, scene: str, plan: Plan) -> Reply:
    from roomwright.formats.plans.furnishing import furnished
    from roomwright.formats.plans.naming import Ids

    def edit(current: Scene) -> Scene:
        items, relations = furnished(current.room, plan.things, Ids(), plan.notes)
        known = {item.id.lower() for item in current.objects}
        added.extend(item.id for item in items if item.id.lower() not in known)
        fresh = [relation for relation in relations if set(added).issuperset(relation.sources)]
        return with_items(current, items).but(relations=[*current.relations, *fresh])

    added: list[str] = []
    _, (after, revision) = commit(workspace, scene, "import_scene", edit)
    summary = f"Added {count(len(added), 'object')} to {after.name}, which has {len(after.objects):,}."
    return reply(summary, revision=revision, ids=listed(added, 20), notes=plan.notes)


def _stored(workspace: Workspace, scene: Scene, notes: Sequence[str] = (), closing_error: float | None = None) -> Reply:
    revision, room = store_as(workspace, scene, "import_scene"), scene.room
    left, bottom, right, top = (floor := Polygon(room.outline)).bounds
    parts = [count(len(room.doors), "door"), count(len(room.windows), "window"), count(len(scene.objects), "object")]
    span = f"x {left:.2f} to {right:.2f}, y {bottom:.2f} to {top:.2f}"
    walls, standing = wall_lines(room), standing_of(scene)
    return reply(
        f"Imported {scene.name}: {floor.area:.1f} m2 ({span}), {', '.join(parts)}.",
        revision=revision,
        closing_error=closing_error,
        walls=walls if len(walls) <= WALLS_SHOWN else f"{len(walls)}: see inspect_scene show=room",
        ids=listed((item.id for item in scene.objects), 20),
        layout=f"{standing.label}. check_collisions explains it." if standing.failing else None,
        notes=list(dict.fromkeys(notes)),
    )


@tool()
def import_scene(
    workspace: Workspace,
    *,
    scene: Id,
    path: str | None = None,
    format: Read | None = None,
    walls: Annotated[list[Text], Field(max_length=MOST_OUTLINE_POINTS)] | None = None,
    units: Unit | None = None,
    layer: Text | None = None,
    room: Name | None = None,
) -> Reply:
    """Make a new scene from a file in an allowed folder, or from measured walls. The reply says what was assumed.

    format (default from path): json from export_scene; dxf, sh3d (Sweet Home 3D), roomplan (Apple) plans with their
    furniture; csv adds a furniture list to an existing scene. room: a name or number (default the largest). layer: the
    DXF's wall layers. units: of bare numbers, if not inferred.
    walls, instead of path, walks round a room: each is the way walked (compass, or left/right [45 deg]) and a length,
    then openings with their distance from that wall's start.

    Example: {"scene": "den", "walls": ["east 4.2, door 0.8 at 0.5", "north 3", "west 4.2, window 1.2 at 1", "south 3"]}
    """
    if (path is None) == (walls is None) or (walls is not None and format not in (None, "walls")):
        raise Refusal("Give path for a file, or walls for a measured room, but not both.")
    from roomwright.formats.plans.assembly import assembled
    from roomwright.formats.typed_walls import walked

    options = Options(units, layer, room)
    chosen, data = ("walls", b"") if path is None else _source(workspace, path, format)
    refuse_if(
        f"{name}: it is for {', '.join(formats)}, not {chosen}."
        for name, formats in OPTIONS.items()
        if getattr(options, name) and chosen not in formats
    )
    try:
        if chosen == "json":
            return _stored(workspace, scene_json.read(data, scene, workspace.store))
        read = import_module(f"roomwright.formats.{FORMATS[chosen].reader}").read
        plan: Plan = read(data, options) if walls is None else walked(walls, options)
        if chosen == "csv":
            return _add_list(workspace, scene, plan)
        return _stored(workspace, *assembled(plan, scene, room), plan.closing_error)
    except ValidationError as error:
        raise Refusal(*explain(error)) from None
