"""Why a scene cannot be had, and changes that have each been solved and shown to work."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from roomwright.errors import Refusal, listed
from roomwright.layout.capacity import is_impossible
from roomwright.layout.entities import carried
from roomwright.layout.integrity import checked_scene, present, without
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene, Status
from roomwright.solvers.budget import Budget
from roomwright.solvers.pipeline import arrange
from roomwright.solvers.solve import unplaced
from roomwright.solvers.subsets import largest_holding, smallest_failing

MOST_FIXES = 3
MOST_TRIALS = 45
TRIAL_EFFORT = 0.15
FEW_OBJECTS = 12
SHRINKING = (0.9, 0.78, 0.62, 0.48)
RANKS: dict[Status, int] = {"solved": 0, "relaxed": 1, "infeasible": 2}


class Change(NamedTuple):
    """A scene after one change, in words, and as the arguments of the tool that makes it."""

    words: str
    scene: Scene
    calls: dict[str, dict[str, Any]]


class Fix(NamedTuple):
    change: Change
    validation: Validation


class Diagnosis(NamedTuple):
    """`conflict` is objects and relation ids. It is empty if the budget ran out before it was narrowed down."""

    conflict: list[str]
    attempt: Validation | None
    fixes: list[Fix]


class _Spent(Exception):
    pass


class _Doctor:
    def __init__(self, scene: Scene, goal: Status, budget: Budget) -> None:
        self.scene, self.goal, self.budget = unplaced(present(scene)), goal, budget
        self.items = {item.id: item for item in self.scene.objects}
        self.trials, self._known = 0, dict[str, Validation | None]()
        by_size = sorted(self.items, key=lambda name: -math.prod(self.items[name].size[:2]))
        self.loads = {source for relation in self.scene.relations if relation.carries for source in relation.sources}
        stated = [r for r in self.scene.relations if (goal == "solved" or r.priority == "must") and not r.carries]
        self.wishes = [name for name in by_size if name not in self.loads]
        if len(self.wishes) > FEW_OBJECTS and goal != "solved" and not Validation(Problem(scene)).clashes:
            self.wishes = []  # they all fit, and taking a crowd apart one by one says less than naming the relations
        self.wishes += [str(relation.id) for relation in stated if not relation.mount]

    def less(self, scene: Scene, names: list[str]) -> Scene:
        """Without these wishes, and whatever rests on or sits at them."""
        gone, loads = list(names), carried(scene)
        for name in gone:
            gone += [load for load in loads.get(name, []) if load not in gone]
        return without(scene, gone)

    def attempt(self, scene: Scene) -> Validation | None:
        """None if it is proved impossible. Where only validity is asked, what may give is left out."""
        if self.goal != "solved":
            kept = [r for r in scene.relations if r.priority == "must" or r.carries]
            scene = scene.but(relations=kept, units=[], room=scene.room.model_copy(update={"clearances": "off"}))
            scene = without(scene, [unit.id for unit in self.scene.units])
        if (digest := scene.digest()) not in self._known:
            if self.trials >= MOST_TRIALS or self.budget.expired:
                raise _Spent
            proved = is_impossible(Problem(scene))
            self.trials += not proved
            self._known[digest] = None if proved else arrange(scene, self.budget.scaled(TRIAL_EFFORT))
        return self._known[digest]

    def holds(self, scene: Scene) -> bool:
        validation = self.attempt(scene)
        return validation is not None and RANKS[validation.status] <= RANKS[self.goal]

    def only(self, scene: Scene, kept: list[str]) -> Scene:
        return self.less(scene, [wish for wish in self.wishes if wish not in kept])

    def changes(self, conflict: list[str]) -> Iterator[Iterator[Change]]:
        """Ways to end a conflict, mildest first. Each way is a series of ever stronger changes."""
        scene, relations = self.scene, {relation.id: relation for relation in self.scene.relations}
        for name in (name for name in reversed(conflict) if name in relations):
            yield iter([self._removal(Change("", scene, {}), [name], f" ({relations[name].describe()})")])
        if self.goal == "solved" and scene.room.clearances in ("comfortable", "accessible"):
            room = scene.room.model_copy(update={"clearances": "tight"})
            yield iter([Change("use tight clearances", scene.but(room=room), {"edit_room": {"clearances": "tight"}})])
        things = [name for name in conflict if name in self.items]
        for name in (name for name in things if self.items[name].pinned):
            yield iter([self._edited(name, f"unpin {name}", {"pinned": False})])
        for door in [door for door in scene.room.doors if door.swing == "in"][:2]:
            doors = [
                other.model_copy(update={"swing": "out"}) if other is door else other for other in scene.room.doors
            ]
            call = {"edit_room": {"doors": [{"id": door.id, "center": door.center, "swing": "out"}]}}
            yield iter(
                [
                    Change(
                        f"hang {door.id} to open out",
                        scene.but(room=scene.room.model_copy(update={"doors": doors})),
                        call,
                    )
                ]
            )
        yield from (self._narrowed(name) for name in things[:1])
        yield from (iter([self._removal(Change("", scene, {}), [name])]) for name in reversed(things))

    def _edited(self, name: str, words: str, fields: dict[str, Any]) -> Change:
        objects = [item.model_copy(update=fields) if item.id == name else item for item in self.scene.objects]
        return Change(
            words, unplaced(self.scene.but(objects=objects)), {"edit_scene": {"objects": [{"id": name} | fields]}}
        )

    def _narrowed(self, name: str) -> Iterator[Change]:
        item = self.items[name]
        for share in SHRINKING if not item.outline else ():
            width = max(round(item.size[0] * share * 20) / 20, 0.05)
            size = [width, width if item.shape == "round" else item.size[1], item.size[2]]
            change = self._edited(name, f"make {name} {width:g} m wide, not {item.size[0]:g}", {"size": size})
            try:
                checked_scene(change.scene)
            except Refusal:
                return
            yield change

    def _removal(self, change: Change, names: list[str], detail: str = "") -> Change:
        scene = self.less(change.scene, names)
        gone = [item.id for item in change.scene.objects if item.id not in {kept.id for kept in scene.objects}]
        earlier = change.calls.get("edit_scene", {})
        removed = list(dict.fromkeys([*earlier.get("remove", []), *names, *gone]))
        words = " and ".join(filter(None, [change.words, f"remove {listed(dict.fromkeys([*names, *gone]))}{detail}"]))
        return Change(words, scene, change.calls | {"edit_scene": earlier | {"remove": removed}})

    def completed(self, series: Iterator[Change], conflict: list[str]) -> Change | None:
        """The first change that makes the whole scene work; else the first that ends this conflict, with removals."""
        enough = None
        for change in series:
            if enough or self.holds(self.only(change.scene, conflict)):
                enough = enough or change
                if self.holds(change.scene):
                    return change
        if enough is None:
            return None
        scene, others = enough.scene, [wish for wish in self.wishes if wish not in conflict]
        kept = largest_holding(others, lambda more: self.holds(self.only(scene, conflict + more)), self._kind)
        return self._removal(enough, [wish for wish in others if wish not in kept])

    def _kind(self, wish: str) -> object:
        return (self.items[wish].category, *self.items[wish].size) if wish in self.items else wish


@torch.inference_mode()
def diagnose(scene: Scene, goal: Status, budget: Budget) -> Diagnosis:
    """For a scene that does not reach the status `goal`."""
    doctor, found = _Doctor(scene, goal, budget), Diagnosis([], None, [])
    try:
        conflict = smallest_failing(doctor.wishes, lambda kept: doctor.holds(doctor.only(doctor.scene, kept)))
        found = Diagnosis(conflict, arrange(doctor.only(doctor.scene, conflict), budget.scaled(TRIAL_EFFORT)), [])
        for series in doctor.changes(conflict):
            if len(found.fixes) < MOST_FIXES and (change := doctor.completed(series, conflict)):
                validation = arrange(change.scene, budget.for_a_fix())
                if RANKS[validation.status] <= RANKS[goal]:
                    found.fixes.append(Fix(change, validation))
    except _Spent:
        pass
    return found
