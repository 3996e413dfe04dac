"""More units like one that has been built."""

import re
from collections import defaultdict
from collections.abc import Iterator

from roomwright.constraints.relations.base import Relation
from roomwright.errors import refuse_if
from roomwright.fields import ID
from roomwright.layout.entities import Hierarchy
from roomwright.layout.integrity import check_limits, check_names, relation_count
from roomwright.layout.names import Names
from roomwright.schemas.scene import Item, Scene, Unit
from roomwright.tools.editing import COPY


def _batch_of(item: Item) -> str:
    """The same for all the objects that one `count` made."""
    counted = re.fullmatch(r"(.+)_\d+", item.id)
    return counted[1] + item.model_dump_json(exclude={"id", "pose", "label", "left_out"}) if counted else item.id


def _spares(scene: Scene, members: list[Item], copies: int) -> dict[str, Iterator[str]]:
    """For each member, unused objects of its own batch, where there are enough for every copy."""
    used = {name for relation in scene.relations for name in (*relation.sources, *relation.named.values())}
    used |= Hierarchy(scene).parent.keys()
    pools, wanted = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for item in (item for item in scene.objects if item.id not in used and not item.pinned):
        pools[_batch_of(item)].append(item.id)
    for item in members:
        wanted[_batch_of(item)].append(item.id)
    enough = {batch: iter(pools[batch]) for batch in wanted if len(pools[batch]) >= len(wanted[batch]) * (copies - 1)}
    return {name: pool for batch, pool in enough.items() for name in wanted[batch]}


def _cloned(relation: Relation, names: dict[str, str], suffix: str) -> Relation:
    copy = f"{relation.id}{COPY}{suffix}"
    refuse_if([f"copies: the id {copy} would be over 64 characters. Shorten {relation.id}."] * (not ID.fullmatch(copy)))
    return relation.renamed(names).model_copy(update={"id": copy})


def counterparts(scene: Scene, original: Relation, copy: Relation) -> dict[str, str | None]:
    """For each thing in the unit that has `original`, the same thing in the unit that has its `copy`, if known."""
    hierarchy, found = Hierarchy(scene), dict[str, str | None]()
    chains = (hierarchy.ancestors(relation.sources[0]) for relation in (original, copy))
    for one, two in reversed([pair for pair in zip(*chains, strict=False) if pair[0] != pair[1]]):
        own, others = hierarchy.inside(one), hierarchy.inside(two)
        found |= {one: two} | dict(zip(own, others, strict=True) if len(own) == len(others) else dict.fromkeys(own))
    pairs = [(name, copy.named[field]) for field, name in original.named.items() if field in copy.named]
    pairs += zip(original.sources, copy.sources, strict=True) if len(original.sources) == len(copy.sources) else []
    return found | {name: other for name, other in pairs if name in found}


def copied(scene: Scene, unit: str, name: str, copies: int) -> tuple[Scene, list[Relation]]:
    """The scene with more units like `unit`, and their relations. A cloned member takes its copy's number."""
    inner = Hierarchy(scene).inside(unit)
    own = {unit, *inner}
    relations = [r for r in scene.relations if r.sources and own.issuperset([*r.sources, *r.named.values()])]
    members = [item for item in scene.objects if item.id in own]
    spares = _spares(scene, members, copies)
    cloned = [item for item in members if item.id not in spares]
    check_limits(len(scene.objects) + (copies - 1) * len(cloned), relation_count(relations) * copies)
    objects, units, added = list(scene.objects), list(scene.units), []
    own_units = [u for u in scene.units if u.id in own]
    taken = Names(scene).by_lower
    clashes = any(f"{thing}_{number}".lower() in taken for thing in inner for number in range(2, copies + 1))
    joint = f"_{name}_" if clashes else "_"  # members that are copies themselves have used the plain numbers
    for number in range(2, copies + 1):
        names = {thing: next(spares[thing]) if thing in spares else f"{thing}{joint}{number}" for thing in inner}
        names[unit] = f"{name}_{number}"
        refuse_if(
            f"copies: the id {new} would be over 64 characters." for new in names.values() if not ID.fullmatch(new)
        )
        objects += [item.model_copy(update={"id": names[item.id], "pose": None, "pinned": False}) for item in cloned]
        units += [Unit(id=names[u.id], members=[names[m] for m in u.members]) for u in own_units]
        added += [_cloned(relation, names, f"{joint[1:]}{number}") for relation in relations]
    scene = scene.but(objects=objects, units=units)
    check_names(scene)
    return scene, added
