"""Tools for objects: finding a category and adding things to a scene."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field
from shapely import Polygon

from roomwright.catalog.categories import category_of, search_categories
from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import ID, Id, Length, Name, Record, Size, Text
from roomwright.formats.units import Unit
from roomwright.layout.entities import entities_of
from roomwright.layout.integrity import check_limits
from roomwright.schemas.scene import MOST_OBJECTS, Item, Scene, Shape
from roomwright.tools.editing import commit, count, reply
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

STATE = {"id", "pose", "pinned", "left_out", "surfaces"}  # not part of what an object is
MOST_ASSUMED = 15
MOST_MESH_BYTES = 100_000_000


class NewObject(Record):
    id: Id
    category: Name
    size: Size | None = None
    count: Annotated[int, Field(ge=1, le=MOST_OBJECTS)] | None = None
    shape: Shape | None = None
    label: Text | None = None
    optional: bool = False
    clearance: Length | None = None
    mesh: str | None = None
    units: Unit | None = None
    up: Literal["y", "z"] | None = None
    front: Literal["+x", "-x", "+y", "-y", "+z", "-z"] | None = None


@tool(read_only=True)
def search_catalog(workspace: Workspace, *, query: Text) -> Reply:
    """Find furniture categories, with their usual size [width, depth, height] in metres. Separate several with commas.

    You need this only to choose between sizes: add_objects understands ordinary names.

    Example: {"query": "double bed, desk"}
    """
    phrases = [phrase for phrase in query.split(",") if phrase.strip()] or [query]
    found = {c.name: list(c.size) for phrase in phrases for c in search_categories(phrase, max(3, 10 // len(phrases)))}
    none = "No category matches; add_objects takes any category if you give a size."
    return reply(f"{count(len(found), 'result')}." if found else none, categories=found)


def _from_file(workspace: Workspace, new: NewObject, path: str, meshes: dict[str, str]) -> Item:
    """Adds to `meshes` a line on what was read and assumed."""
    from roomwright.formats.mesh_files import upright_parts
    from roomwright.formats.own_meshes import item_from_mesh

    def beside(name: str) -> bytes:
        if (file := workspace.readable(source.parent / name)).stat().st_size > MOST_MESH_BYTES:
            raise Refusal(f"it is over the limit of {MOST_MESH_BYTES // 10**6} MB.")
        return file.read_bytes()

    source, category = workspace.readable(path), category_of(new.category)
    usual = category.size if category else None
    parts, notes = upright_parts(source.name, beside, new.units, new.up, new.front, new.size, usual)
    item = item_from_mesh(workspace.store, parts, new.id, new.category)
    footprint = "its own footprint" if item.outline and not new.shape else f"a {new.shape or 'box'} footprint"
    meshes[new.id] = ", ".join([" x ".join(f"{length:.3g}" for length in item.size) + " m", footprint, *notes])
    return item


def _items(
    workspace: Workspace, place: int, new: NewObject, faults: list[str], meshes: dict[str, str]
) -> Iterator[Item]:
    category, fields = category_of(new.category), new.model_dump(include=set(Item.model_fields))
    if new.mesh is not None:
        try:
            own = _from_file(workspace, new, new.mesh, meshes)
        except Refusal as refusal:
            faults.append(f"objects[{place}].mesh: {str(refusal).removeprefix('path: ')}")
            return
        new = new.model_copy(update={"size": own.size})
        fields |= {"mesh": own.mesh, "outline": None if new.shape else own.outline}
    elif new.units or new.up or new.front:
        faults.append(f'objects[{place}]: units, up and front describe a mesh file. A size takes its own: "80 cm".')
    if not (size := new.size or (list(category.size) if category else None)):
        close = listed(found.name for found in search_categories(new.category, 3))
        hint = f" Nearest: {close}." if close else ""
        faults.append(f"objects[{place}]: {new.category!r} is not in the catalogue, so give a size.{hint}")
        return
    # A stated size is a stated box; only the catalogue's own size comes with the catalogue's shape.
    shape = new.shape or (category.shape if category and not new.size else "box")
    ids = (
        [f"{new.id}_{number}" for number in range(1, new.count + 1)] if (new.count or 1) > 1 and new.count else [new.id]
    )
    if not ID.fullmatch(ids[-1]):
        faults.append(f"objects[{place}].id: with its count, {ids[-1]} is over 64 characters.")
        return
    fields |= {"size": size, "shape": shape}
    yield from (Item.model_validate(fields | {"id": name}) for name in ids)


def with_items(scene: Scene, items: list[Item]) -> Scene:
    """The scene with these objects. One that is there already, defined the same, is left as it is."""
    known, faults = {item.id.lower(): item for item in scene.objects}, []
    for item in items:
        existing = known.setdefault(item.id.lower(), item)
        if existing is not item and existing.model_dump(exclude=STATE) != item.model_dump(exclude=STATE):
            faults.append(
                f"{existing.id} is already defined differently. Use another id, or change it with edit_scene."
            )
    refuse_if(faults)
    return scene.but(objects=list(known.values()))


def _floor_covered(scene: Scene) -> int:
    standing = (entity for entity in entities_of(scene).values() if entity.role == "object" and not entity.z)
    usually_so = (e for e in standing if not e.flat and (not e.category or e.category.mount in ("floor", "flat")))
    area = sum(entity.size.real * entity.size.imag for entity in usually_so)
    return round(100 * area / Polygon(scene.room.outline).area)


@tool()
def add_objects(workspace: Workspace, *, scene: Id, objects: Annotated[list[NewObject], Field(min_length=1)]) -> Reply:
    """Add furniture to a scene, all in one call. Nothing is placed until optimize_layout.

    size is [width, depth, height] in metres; the front is the side you use (a bed's front is its foot). Leave it out to
    take the category's usual size. The category also sets the floor kept free to use the thing; clearance overrides
    that depth (0 for none). count: 3 on chair makes chair_1 to chair_3. shape: box (default), round, or an L whose long
    arm is on its own left or right. optional: the solver may leave it out, and says so. Everything stands on the floor
    unless an on, mounted or hanging relation lifts it; things up to 3.5 cm high, like rugs, can be stood on. mesh: the
    path of the user's GLB, OBJ, PLY or STL, which gives the size and real footprint; units, up and front are the file's
    own (the reply says what was assumed).

    Example: {"scene": "study", "objects": [{"id": "desk", "category": "desk", "size": [1.4, 0.7, 0.74]},
    {"id": "chair", "category": "office chair"}, {"id": "shelf", "category": "bookcase", "count": 2}]}
    """
    check_limits(sum(new.count or 1 for new in objects))
    faults, meshes = list[str](), dict[str, str]()
    items = [item for place, new in enumerate(objects) for item in _items(workspace, place, new, faults, meshes)]
    refuse_if(faults)
    uses = Counter(item.id.lower() for item in items)
    if twice := [name for name, times in uses.items() if times > 1]:
        raise Refusal(f"objects: {listed(twice)} is given twice. Use count, or different ids.")
    before, (after, revision) = commit(workspace, scene, "add_objects", lambda current: with_items(current, items))
    added = len(after.objects) - len(before.objects)
    ids = [f"{new.id}_1..{new.id}_{new.count}" if (new.count or 1) > 1 else new.id for new in objects]
    plain = [new for new in objects if not new.mesh]
    assumed = {new.id: list(found.size) for new in plain if not new.size and (found := category_of(new.category))}
    unknown = [new.id for new in plain if not category_of(new.category) and not new.clearance]
    cover = f"covering {_floor_covered(after)}% of the floor"
    return reply(
        f"Added {count(added, 'object')}; the scene has {len(after.objects):,}, {cover}.",
        revision=revision,
        ids=listed(ids, 20),
        sizes_assumed=dict(list(assumed.items())[:MOST_ASSUMED]),
        more_sizes_assumed=listed(list(assumed)[MOST_ASSUMED:]),
        meshes=dict(list(meshes.items())[:MOST_ASSUMED]),
        not_in_catalog=listed(unknown) and f"{listed(unknown)}: plain boxes, with no floor kept free to use them",
    )
