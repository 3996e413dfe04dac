"""`roomwright train simulate-rooms` and `fit-rooms`, which make the room segmenter."""

import argparse
from pathlib import Path
from typing import Any

import torch

from roomwright.errors import Refusal
from roomwright.models.segmenter import Segmenter, SegmenterConfig
from roomwright.models.voting import load_segmenter
from roomwright.training.rooms.examples import load_examples
from roomwright.training.rooms.fitting import fit


def add_commands(commands: "argparse._SubParsersAction[Any]") -> None:
    simulate = commands.add_parser("simulate-rooms", help="scan simulated rooms; keeps the scans already made")
    simulate.set_defaults(run=_simulate)
    simulate.add_argument("scans", type=Path, help="the folder to fill")
    simulate.add_argument("--rooms", type=int, default=2500, help="how many (default %(default)s)")
    simulate.add_argument("--sweethome", type=Path, help="a folder of Sweet Home 3D libraries (.sh3f)")
    train = commands.add_parser("fit-rooms", help="train the room segmenter; resumes a run that was stopped")
    train.set_defaults(run=_fit)
    train.add_argument("scans", type=Path, help="a folder filled by `simulate-rooms`")
    train.add_argument("folder", type=Path, help="where segmenter.safetensors and the state to resume from are kept")
    train.add_argument("--steps", type=int, default=8000, help="(default %(default)s)")
    train.add_argument("--rate", type=float, default=4e-3, help="the peak learning rate (default %(default)s)")
    train.add_argument("--start", type=Path, help="a segmenter.safetensors to go on from")


def _simulate(options: argparse.Namespace) -> None:
    try:
        from roomwright.training.rooms.simulating import store_examples, training_stock
    except ModuleNotFoundError as error:
        raise Refusal(f"Scanning needs {error.name}; run pip install '.[train]' in Roomwright's folder.") from error

    if options.sweethome and not any(options.sweethome.glob("*.sh3f")):
        raise Refusal(f"{options.sweethome} holds no .sh3f library; pass the folder that does.")
    for count, _ in enumerate(store_examples(training_stock(options.sweethome), options.rooms, options.scans), 1):
        if count % 100 == 0 or count == options.rooms:
            print(f"{count} scans are ready in {options.scans}", flush=True)


def _fit(options: argparse.Namespace) -> None:
    torch.manual_seed(0)
    model = load_segmenter(options.start) if options.start else Segmenter(SegmenterConfig())
    fit(model, load_examples(options.scans), options.folder, options.steps, options.rate)
