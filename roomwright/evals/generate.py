"""`roomwright generate`: many different valid layouts of one scene, as files."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomwright.errors import Refusal
from roomwright.evals.distinct import Distinct, Poses
from roomwright.evals.storage import append_lines, fingerprint, read_lines, scratch_workspace
from roomwright.evals.workers import Failure, Workers
from roomwright.formats import scene_json
from roomwright.formats.table import FORMATS
from roomwright.schemas.scene import RULES, Scene, Solve
from roomwright.tools import call

BATCH = 24
BARREN_BATCHES = 8  # in a row, after which the scene is taken to have no more layouts


@dataclass(frozen=True)
class Order:
    """`file` is the scene as export_scene writes it. Batch `number` of a seed is the same wherever it runs."""

    scene: Scene
    file: bytes
    formats: tuple[str, ...]
    seed: int = 0
    accepted: tuple[str, ...] = ("solved",)
    device: str = "auto"
    number: int = 0


class Layout(NamedTuple):
    name: str
    status: str
    poses: Poses
    files: dict[str, bytes]


class Batch(NamedTuple):
    """`fault` is what was wrong with a layout that was not accepted."""

    layouts: list[Layout]
    fault: str


def make_batch(order: Order) -> Batch:
    from roomwright.layout.findings import findings_of
    from roomwright.solvers.budget import Budget
    from roomwright.solvers.optional import placed_as
    from roomwright.solvers.solve import many_layouts, running_on

    layouts, fault = [], ""
    with scratch_workspace() as workspace, running_on(order.device):
        scene = scene_json.read(order.file, order.scene.name, workspace.store)
        budget = Budget(np.random.default_rng([order.seed, order.number]))
        for place, validation in enumerate(islice(many_layouts(scene, budget), BATCH)):
            if validation.status not in order.accepted:
                fault = f"{validation.status}: {next(iter(findings_of(validation))).text}"
                break  # the stream yields one of these only after a whole search has failed
            name, made = f"{scene.name}-{order.seed}-{order.number:04}-{place:02}", placed_as(scene, validation)
            made = made.but(
                solve=Solve(status=validation.status, request="generate", digest=made.digest(), reply={}, rules=RULES)
            )
            workspace.store.put(scene.name, "generate", lambda _, made=made: made)  # type: ignore[misc]
            for format in order.formats:
                path = name + FORMATS[format].suffixes[0]
                call(workspace, "export_scene", {"scene": scene.name, "format": format, "path": path})
            files = {path.name: path.read_bytes() for path in sorted(workspace.exports.glob(f"{name}*"))}
            poses = {
                item.id: [item.pose.x, item.pose.y, item.pose.z, item.pose.yaw] for item in made.objects if item.pose
            }
            layouts.append(Layout(name, validation.status, poses, files))
    return Batch(layouts, fault)


def _in_order(order: Order, first: int, workers: Workers) -> Iterator[tuple[int, Batch]]:
    """Batches by number, so that what is kept does not depend on how many workers there are."""
    early, number = dict[int, Batch | Failure](), first
    with closing(workers.run(make_batch, (replace(order, number=n) for n in count(first)))) as finished:
        for job, found in finished:
            early[job.number] = found
            while number in early:
                if isinstance(batch := early.pop(number), Failure):
                    raise Refusal(batch.error)
                yield number, batch
                number += 1


def _why_no_more(fault: str, order: Order) -> str:
    if not fault:
        return "The solver finds no more that differ. Remove relations that fix things in place, or lower --difference."
    hint = " --relaxed accepts layouts in which something gave." * (
        "relaxed" not in order.accepted and "relaxed" in fault
    )
    return f"The solver's attempts are {fault}.{hint}"


def generate(order: Order, wanted: int, difference: float, folder: Path, workers: Workers) -> None:
    """Fills `folder` up to `wanted` layouts, going on from those that its index lists."""
    index, distinct = folder / "index.jsonl", Distinct(order.scene, difference)
    recipe, first = fingerprint(order.file, order.formats, order.seed, order.accepted, difference), 0
    for line in read_lines(index):
        if line.get("recipe") != recipe:
            raise Refusal(
                f"--out: {folder} holds layouts of another scene, or made with other options. Give a new folder."
            )
        distinct.add(line["poses"])
        first = line["batch"]  # its last batch may have been used only in part
    had, began, barren, shown = len(distinct), time.monotonic(), 0, time.monotonic()
    names = {line["name"] for line in read_lines(index)}
    for number, batch in _in_order(order, first, workers) if had < wanted else ():
        barren += 1
        for layout in batch.layouts:
            if len(distinct) < wanted and layout.name not in names and distinct.is_new(layout.poses):
                folder.mkdir(parents=True, exist_ok=True)
                for name, data in layout.files.items():
                    (folder / name).write_bytes(data)
                heading = {"name": layout.name, "status": layout.status, "seed": order.seed, "batch": number}
                append_lines(index, heading | {"recipe": recipe, "files": list(layout.files), "poses": layout.poses})
                distinct.add(layout.poses)
                barren = 0
        if len(distinct) == wanted:
            break
        if barren == BARREN_BATCHES or not (distinct or batch.layouts or barren < 2):
            raise Refusal(f"Only {len(distinct):,} of {wanted:,} layouts were made. {_why_no_more(batch.fault, order)}")
        if time.monotonic() - shown > 5:
            shown = time.monotonic()
            print(f"{len(distinct):,} of {wanted:,}", flush=True)
    made = f"{len(distinct) - had:,} made in {time.monotonic() - began:.1f} s"
    print(f"{folder} holds {len(distinct):,} different layouts ({made}), listed in {index.name}.")
