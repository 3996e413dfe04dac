"""When the heavy libraries are imported, so that neither the first answer nor later ones wait for them."""

import gc
import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SOLVER = ("roomwright.solvers.solve", "roomwright.solvers.imagine")
EVERYTHING = (
    *SOLVER,
    *("roomwright.render.sheet", "roomwright.render.photograph", "roomwright.formats.mesh_files"),
    *("roomwright.tools.reconstructing.group", "roomwright.tools.surveying.importing"),
)


@contextmanager
def for_good() -> Iterator[None]:
    """To hold round imports. What they make is never garbage, and walking it costs a collection a tenth of a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load(modules: tuple[str, ...]) -> None:
    with for_good():
        for module in modules:
            importlib.import_module(module)


class BackgroundLoader:
    """Imports on a thread of its own, while an agent thinks about its next call."""

    def __init__(self, modules: tuple[str, ...] = ()) -> None:
        self._thread = threading.Thread(target=load, args=[modules]) if modules else None

    def start(self) -> None:
        if self._thread and not self._thread.ident:
            self._thread.start()

    def finish(self) -> None:
        """Two threads that import one large package at once can each see it half made."""
        if self._thread and self._thread.ident:
            self._thread.join()
