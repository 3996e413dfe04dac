"""`roomwright train`: prepare shapes, then fit the model to them. Fitting needs only torch, numpy and safetensors."""

import argparse
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path

from roomwright.errors import Refusal
from roomwright.models.checkpoint import load_model, load_refiner, refiner_beside
from roomwright.models.config import SIZES
from roomwright.training.rooms.command import add_commands as add_room_commands
from roomwright.training.shapes import load_albums, load_shapes
from roomwright.training.stages import Recipe, Start, train


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="roomwright train", description="Train the reconstruction model.")
    commands = parser.add_subparsers(required=True)
    prepare = commands.add_parser("prepare", help="turn meshes into training shapes; keeps those already made")
    prepare.set_defaults(run=_prepare)
    prepare.add_argument("shapes", type=Path, help="the folder to fill")
    prepare.add_argument("--catalogue", type=int, default=2000, help="how many catalogue styles (default %(default)s)")
    prepare.add_argument("--first-style", type=int, default=0, help="the first of those styles (default 0)")
    prepare.add_argument(
        "--grafts", type=int, default=500, help="tries at swapping two pieces' legs (default %(default)s)"
    )
    prepare.add_argument("--sweethome", type=Path, help="a folder of Sweet Home 3D libraries (.sh3f)")
    prepare.add_argument("--meshes", type=Path, help="a folder of your own meshes, in metres")
    prepare.add_argument("--up", choices=["z", "y"], default="z", help="the up axis of --meshes (default z)")
    prepare.add_argument(
        "--photos", type=int, default=0, help="photographs of each shape, for the conditions (default 0)"
    )
    fit = commands.add_parser("fit", help="run the stages of training; resumes a run that was stopped")
    fit.set_defaults(run=_fit)
    fit.add_argument("shapes", type=Path, help="a folder filled by `prepare`")
    fit.add_argument("folder", type=Path, help="where jrm.safetensors and the state to resume from are kept")
    fit.add_argument("--size", choices=list(SIZES), default="shipped")
    fit.add_argument("--coupling", choices=["replace", "insert"], default="replace")
    fit.add_argument("--start", type=Path, help="a checkpoint to go on from, whose size and coupling then apply")
    for item in fields(Recipe):
        flag, meaning = "--" + item.name.replace("_", "-"), f"{item.metadata['help']} (default %(default)s)"
        if item.type is bool:
            fit.add_argument(flag, action="store_true", help=item.metadata["help"])
        else:
            fit.add_argument(flag, type=float if item.type is float else int, default=item.default, help=meaning)
    add_room_commands(commands)
    return parser


def _prepare(options: argparse.Namespace) -> None:
    try:
        from roomwright.training import pieces
    except ModuleNotFoundError as error:
        raise Refusal(
            f"Preparing shapes needs {error.name}; run pip install '.[train]' in Roomwright's folder."
        ) from error

    if options.sweethome and not any(options.sweethome.glob("*.sh3f")):
        raise Refusal(f"{options.sweethome} holds no .sh3f library; pass the folder that does.")
    styles = range(options.first_style, options.first_style + options.catalogue)

    def originals(styles: range) -> Iterator[pieces.Piece]:
        return chain(
            pieces.folder_pieces(options.meshes, options.up) if options.meshes else [],
            pieces.artist_pieces(options.sweethome, "train") if options.sweethome else [],
            pieces.catalogue_pieces(styles),
        )

    grafts = pieces.grafted_pieces(originals(styles[:300]), options.shapes, options.grafts)
    sources = chain(originals(styles), grafts)
    count = 0
    for count, _ in enumerate(pieces.store_shapes(sources, options.shapes, max(options.photos, 0)), 1):
        if count % 100 == 0:
            print(f"{count} shapes so far", flush=True)
    print(f"{count} shapes are ready in {options.shapes}")


def _fit(options: argparse.Namespace) -> None:
    recipe = Recipe(**{item.name: getattr(options, item.name) for item in fields(Recipe)})
    if options.start:
        start = Start(load_model(options.start), load_refiner(refiner_beside(options.start)))
    else:
        start = Start(replace(SIZES[options.size], coupling=options.coupling))
    shapes = load_shapes(options.shapes)
    train(shapes, start, recipe, options.folder, load_albums(options.shapes) if recipe.conditions else [])


def main(argv: list[str]) -> None:
    options = _parser().parse_args(argv)
    options.run(options)
