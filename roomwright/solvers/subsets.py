"""Searches over sets of wishes, given a costly test of whether a set can be had."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Wish = TypeVar("Wish")
Test = Callable[[list[Wish]], bool]


def smallest_failing(wishes: Sequence[Wish], holds: Test[Wish]) -> list[Wish]:
    """Of wishes that fail together, a set of the earliest that fails with none to spare (QuickXplain)."""

    def needed(kept: list[Wish], rest: list[Wish], grown: bool) -> list[Wish]:
        if grown and not holds(kept):
            return []
        if len(rest) <= 1:
            return rest
        early, late = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        late = needed(kept + early, late, True)
        return needed(kept + late, early, bool(late)) + late

    return needed([], list(wishes), False)


def largest_holding(wishes: Sequence[Wish], holds: Test[Wish], kind: Callable[[Wish], Hashable]) -> list[Wish]:
    """Wishes granted in order, in ever smaller batches. Once one is refused, so are the others of its kind."""
    granted, waiting, batch = list[Wish](), list(wishes), max(len(wishes) // 2, 1)
    while waiting:
        if holds(granted + waiting[:batch]):
            granted, waiting = granted + waiting[:batch], waiting[batch:]
        elif min(batch, len(waiting)) > 1:
            batch = min(batch, len(waiting)) // 2
        else:
            waiting = [wish for wish in waiting if kind(wish) != kind(waiting[0])]
            batch = max(len(waiting) // 2, 1)
    return granted
