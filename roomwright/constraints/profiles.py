"""The published clearances, by profile."""

from collections.abc import Mapping

PROFILES = ("tight", "comfortable", "accessible")
CLEARANCES = {  # metres; docs/clearances.md gives the meanings and sources
    "route": (0.61, 0.9, 0.915),
    "walkway": (0.6, 0.61, 0.915),
    "sidling": (0.3, 0.3, 0.76),
    "doorway": (0.6, 0.61, 0.815),
    "door": (0.61, 0.9, 1.22),
    "latch": (0.0, 0.0, 0.455),
    "bed": (0.6, 0.61, 0.915),
    "chair": (0.3, 0.45, 0.76),
    "seat": (0.3, 0.36, 0.76),
    "desk": (0.75, 0.91, 1.22),
    "storage": (0.6, 0.9, 1.22),
    "shelves": (0.5, 0.61, 0.915),
    "appliance": (0.9, 1.07, 1.22),
    "counter": (0.9, 1.07, 1.22),
    "toilet": (0.53, 0.76, 1.22),
    "toilet_side": (0.38, 0.38, 0.405),
    "transfer": (0.0, 0.0, 1.525),
    "basin": (0.53, 0.76, 1.22),
    "shower": (0.61, 0.76, 0.76),
    "fireplace": (0.91, 0.91, 0.91),
    "board": (0.61, 0.76, 0.915),
    "play": (0.6, 0.9, 0.915),
    "cue": (1.2, 1.45, 1.45),
}


class Clearances:
    """A room's figures in metres, by name: its profile's, less any overrides. One that does not apply is 0."""

    def __init__(self, profile: str, overrides: Mapping[str, float]) -> None:
        self.profile, self.apply = profile, profile in PROFILES
        figures = {name: row[PROFILES.index(profile)] for name, row in CLEARANCES.items() if self.apply}
        self._figures = figures | dict(overrides if self.apply else {})

    def __getitem__(self, name: str) -> float:
        return self._figures.get(name, 0.0)
