"""From the names that a caller types to the things that they mean."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import count

from roomwright.constraints.entities import ANY_WALL
from roomwright.constraints.relations.base import ANYTHING, Relation, Roles
from roomwright.errors import listed, nearest
from roomwright.layout.entities import Hierarchy
from roomwright.layout.room import compass_walls, walls_of
from roomwright.schemas.room import FEATURES
from roomwright.schemas.scene import Scene

MOST_TARGETS = 50


def roles_of(scene: Scene) -> list[tuple[str, str]]:
    """Every id in the scene's one namespace, with what it names."""
    groups = [(group, getattr(scene.room, group)) for group in FEATURES]
    groups += [("objects", scene.objects), ("units", scene.units), ("relations", scene.relations)]
    walls = [(f"wall_{number}", "wall") for number in range(1, len(scene.room.outline) + 1)]
    return walls + [(record.id, group.removesuffix("s")) for group, records in groups for record in records]


class Names:
    """Resolves names whatever their case, gathering in `faults` every one that it cannot."""

    def __init__(self, scene: Scene) -> None:
        self.roles = dict(roles_of(scene))
        self.by_lower = {name.lower(): name for name in self.roles}
        self.sides = compass_walls(walls_of(scene.room))
        self.hierarchy = Hierarchy(scene)
        self.faults: list[str] = []

    def one(self, where: str, text: str, roles: Iterable[str] = ANYTHING) -> str:
        roles, key = tuple(roles), text.strip().lower()
        if key == ANY_WALL and ANY_WALL in roles:
            return ANY_WALL
        walls = self.sides.get(key.replace("_", "-"), [])
        name = self.by_lower.get(key) or (walls[0] if len(walls) == 1 else None)
        if "*" in key:
            self.faults.append(f"{where}: this takes one name, not a wildcard.")
        elif name is None and walls:
            self.faults.append(f"{where}: {key} could be {listed(walls)}. Name one.")
        elif name is None:
            valid = [known for known, role in self.roles.items() if role in roles]
            valid += [side for side, walls in self.sides.items() if len(walls) == 1 and "wall" in roles]
            hint = nearest(text, valid) if len(self.faults) < 20 else ""
            self.faults.append(f"{where}: nothing is called {text!r}. {hint}")
        elif self.roles[name] not in roles:
            self.faults.append(f"{where}: {name} is of type {self.roles[name]}; here it must be {' or '.join(roles)}.")
        return name or text

    def many(self, where: str, texts: Iterable[str], roles: Iterable[str], but: Iterable[str] = ()) -> list[str]:
        """Names and wildcards, in order, each once. A wildcard skips `but`, and members of units that it matches."""
        roles, found = tuple(roles), []
        for text in texts:
            if "*" not in text:
                found.append(self.one(where, text, roles))
                continue
            pattern, skipped = text.strip().lower().replace("[", "[[]"), set(but)
            valid = [name for name, role in self.roles.items() if role in roles]
            matches = dict.fromkeys(
                name for name in valid if fnmatchcase(name.lower(), pattern) and name not in skipped
            )
            found += [name for name in matches if not any(unit in matches for unit in self.hierarchy.ancestors(name))]
            if not matches:
                self.faults.append(f"{where}: nothing matches {text!r}. {nearest(text, valid)}")
        return list(dict.fromkeys(found))

    def relations(self, where: str, relation: Relation, but: Iterable[str] = ()) -> list[Relation]:
        """As `relation`, but one that can hold towards many things is repeated for each that its target matches."""
        target = relation.named.get("target", "")
        if "*" not in target or not relation.many_targets:
            return [self.relation(where, relation, but)]
        targets = self.many(f"{where}.target", [target], relation.references["target"], but)
        ids = (relation.id and f"{relation.id[:58]}_{number}" for number in count(1))
        each = (relation.model_copy(update={"target": name, "id": next(ids)}) for name in targets[:MOST_TARGETS])
        self.faults += [f"{where}.target: the limit is {MOST_TARGETS} matches."] * (len(targets) > MOST_TARGETS)
        resolved = [] if self.faults else [self.relation(where, one, but) for one in each]
        return [
            one.model_copy(update={"sources": [s for s in one.sources if s != one.named["target"]]})
            for one in resolved
            if one.sources != [one.named["target"]]
        ]

    def relation(self, where: str, relation: Relation, but: Iterable[str] = ()) -> Relation:
        """The relation with every name as the scene spells it."""
        references: dict[str, Roles] = relation.references
        named = {field: self.one(f"{where}.{field}", text, references[field]) for field, text in relation.named.items()}
        lists = {
            "sources": self.many(f"{where}.source", relation.sources, relation.source_roles, [*named.values(), *but])
        }
        for field, roles in relation.name_lists.items():
            lists |= {field: self.many(f"{where}.{field}", texts, roles)} if (texts := getattr(relation, field)) else {}
        return relation.model_copy(update=named | lists)
