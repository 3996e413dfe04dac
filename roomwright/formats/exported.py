"""What every writer returns."""

from collections.abc import Sequence
from typing import NamedTuple


class Exported(NamedTuple):
    """A file's bytes, and a sentence for each thing that was assumed or lost.

    `beside` holds further files, each as the ending that replaces the main file's suffix, and its bytes.
    """

    data: bytes
    notes: Sequence[str] = ()
    beside: Sequence[tuple[str, bytes]] = ()
