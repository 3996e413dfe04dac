"""What every writer returns."""

from collections.abc import Sequence
from typing import NamedTuple


class Exported(NamedTuple):
    """A file's bytes, and a sentence for each thing that was assumed or lost."""

    data: bytes
    notes: Sequence[str] = ()
