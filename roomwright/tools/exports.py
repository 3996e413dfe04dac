"""The tool that writes a scene to a file."""

from collections import Counter
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import get_args

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Id
from roomwright.formats import scene_json
from roomwright.formats.exported import Exported
from roomwright.formats.standing import standing_of
from roomwright.formats.table import FORMATS, Written, format_of
from roomwright.schemas.scene import Scene
from roomwright.store.atomic import write_atomically
from roomwright.store.clearing import mark_reproducible
from roomwright.tools.editing import reply
from roomwright.tools.history import variants_of
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

NOT_WRITTEN = (".usdc", ".usdz", ".gltf", ".dwg", ".xlsx", ".tsv", ".png")  # each would promise another format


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
    workspace: Workspace, path: str | Path, scene: Scene, format: str, data: bytes, validation: str
) -> dict[Path, bytes]:
    """Every file of an export, the main one first."""
    contents = {(target := workspace.writable(path)): data}
    if FORMATS[format].has_map:
        from roomwright.formats.ros_map import map_files

        for name, content in map_files(scene, f"{target.stem}-map", validation).items():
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
        raise Refusal(f"path: a file in {chosen} ends in {FORMATS[chosen].suffixes[0]}, not {suffix}.")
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
        names = (f"{current.name}-r{revision}{f'-{n}' * (n > 1)}{FORMATS[chosen].suffixes[0]}" for n in count(1))
        choices = (contents_at(workspace.exports / name) for name in names)
        contents = next(choice for choice in choices if overwrite or not _in_the_way(choice))
    for file, content in (entry for files in contents for entry in files.items()):
        mark_reproducible(workspace.store, file, content)
        write_atomically(file, content)

    (main, *others), ((_, notes), standing) = map(str, contents[0]), next(iter(made.values()))
    unplaced = [item.id for item in current.objects if not item.pose]
    absent = [f"Not placed, so not shown: {listed(unplaced)}."] * bool(unplaced and chosen not in ("json", "csv"))
    state = f", marked {standing.label}" if standing.failing else f", which is {standing.label}"
    if variants:
        states = Counter(standing.label for _, standing in made.values())
        state = f", in files ending -v1 to -v{len(made)}: {', '.join(f'{n} {label}' for label, n in states.items())}"
    return reply(f"Wrote {current.name} as {chosen}{state}.", path=main, map=others, notes=[*notes, *absent])
