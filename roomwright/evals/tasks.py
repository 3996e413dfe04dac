"""Tasks: a room, its furniture, an instruction, and expectations that the agent never sees."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from roomwright.commands.calls import Step
from roomwright.errors import Refusal, listed, nearest, refuse_if
from roomwright.evals.expectations import WALLS, Expectation, Groups, members
from roomwright.evals.storage import fingerprint, read_json, scratch_workspace
from roomwright.fields import ID, Name, Record, Text
from roomwright.layout.room import compass_walls, fixed_entities, walls_of
from roomwright.schemas.scene import Scene
from roomwright.tools import Workspace, call
from roomwright.tools.registry import explain

SUITE = Path(__file__).with_name("suite")


class TaskFile(Record):
    """`room` and `objects` are the arguments of create_scene and add_objects."""

    room_type: Name = "room"
    difficulty: Literal["easy", "medium", "hard"] | None = None
    author: Text | None = None
    instruction: Annotated[str, Field(min_length=1, max_length=20_000)]
    room: dict[str, Any]
    objects: list[dict[str, Any]]
    expect: Annotated[list[Expectation], Field(max_length=1000)] = Field(default_factory=list)


@dataclass(frozen=True)
class Task:
    """`scene` is what the agent starts from, made by the calls in `setup`."""

    id: str
    file: TaskFile
    setup: list[Step]
    scene: Scene

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.id, self.file.model_dump(exclude_defaults=True))

    @cached_property
    def groups(self) -> Groups:
        """What each name in an expectation stands for: `chair` is every chair, and `north` every north wall."""
        walls, ids = walls_of(self.scene.room), [item.id for item in self.scene.objects]
        groups = {name: [name] for name in (*fixed_entities(self.scene.room), *ids)}
        for entry in self.file.objects:
            if (count := int(entry.get("count") or 1)) > 1:
                groups[entry["id"]] = [f"{entry['id']}_{number}" for number in range(1, count + 1)]
        return {**compass_walls(walls), WALLS: list(walls), **groups}

    @property
    def prompt(self) -> str:
        items, groups = {item.id: item for item in self.scene.objects}, self.groups
        lines = [
            f"- {ids[0]}{f'..{ids[-1]}' * (len(ids) > 1)}: {items[ids[0]].category}, {items[ids[0]].size}"
            for ids in (groups[entry["id"]] for entry in self.file.objects)
        ]
        return "\n".join(
            [
                f'Lay out the scene "{self.id}". Its room and objects exist already: place every object, and do not '
                "change the room or any size. Nobody can answer questions. The scene is judged as you leave it.",
                "Left, right, front and back are each thing's own; wall_1, wall_2... follow the room's outline.",
                f"\n{self.file.instruction}\n\nThe room: {json.dumps(self.file.room)}",
                "\nThe objects, with [width, depth, height] in metres:",
                *lines,
            ]
        )


def _unknown_names(task: Task) -> Iterator[str]:
    groups, objects = task.groups, {item.id for item in task.scene.objects}
    for place, expectation in enumerate(task.file.expect):
        if unknown := [name for name in (*expectation.subject, *expectation.target) if name not in groups]:
            yield f"expect[{place}]: there is no {unknown[0]!r}. {nearest(unknown[0], groups)}"
        elif not objects.issuperset(subjects := members(expectation.subject, groups)):
            yield f"expect[{place}]: a subject must be an object."
        elif (expectation.count or 0) > len(subjects):
            yield f"expect[{place}]: count is {expectation.count}, and there are {len(subjects)} subjects."


def _read(path: Path, workspace: Workspace) -> Task:
    if not ID.fullmatch(path.stem):
        raise Refusal("its name is the task's id: use up to 64 letters, digits, _ and -.")
    try:
        file = TaskFile.model_validate(read_json(path))
    except ValidationError as error:
        raise Refusal(*explain(error)) from None
    setup: list[Step] = [
        {"tool": "create_scene", "arguments": file.room | {"scene": path.stem}},
        {"tool": "add_objects", "arguments": {"scene": path.stem, "objects": file.objects}},
    ]
    for step in setup:
        call(workspace, step["tool"], step["arguments"])
    task = Task(path.stem, file, setup, workspace.store.load(path.stem).scene)
    refuse_if(_unknown_names(task))
    return task


def load_tasks(places: Sequence[Path] = (SUITE,), only: Sequence[str] = ()) -> list[Task]:
    """The tasks in these files and folders whose ids match one of the patterns in `only`."""
    paths = [path for place in places for path in (sorted(place.glob("[!.]*.json")) if place.is_dir() else [place])]
    ids = [path.stem for path in paths]
    refuse_if([f"There is no task file (*.json) in {listed(map(str, places))}."] * (not paths))
    lowered = [name.lower() for name in ids]
    refuse_if(f"Two task files are named {name}; rename one." for name in lowered if lowered.count(name) > 1)
    refuse_if(f"No task matches {p!r}. {nearest(p, ids)}" for p in only if not any(fnmatch(name, p) for name in ids))
    tasks, faults = [], []
    with scratch_workspace() as workspace:
        for path in (path for path in paths if any(fnmatch(path.stem, pattern) for pattern in only or ["*"])):
            try:
                tasks.append(_read(path, workspace))
            except Refusal as refusal:
                faults += [f"{path}: {cause}" for cause in refusal.causes]
    refuse_if(faults)
    return tasks
