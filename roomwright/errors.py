"""The one error that callers are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CAUSES = 12


class Refusal(ValueError):
    """A call that was not applied. Each cause says what to change."""

    def __init__(self, *causes: str) -> None:
        self.causes = list(dict.fromkeys(causes))
        hidden = len(self.causes) - MOST_CAUSES
        super().__init__("\n".join(self.causes[:MOST_CAUSES] + [f"... and {hidden} more."] * (hidden > 0)))


def refuse_if(causes: Iterable[str]) -> None:
    """Raise one refusal for all of `causes`, if there are any."""
    if found := list(causes):
        raise Refusal(*found)


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence offering the valid names closest to a wrong one."""
    names = {option.lower(): option for option in valid}
    if close := get_close_matches(name.lower(), names, n=3, cutoff=0.5):
        return f"Nearest: {', '.join(names[option] for option in close)}."
    return f"Valid: {listed(names.values(), 8)}." if names else "There are none yet."


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names joined by commas, cut short with a count."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
