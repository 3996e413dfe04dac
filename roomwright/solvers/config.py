"""Every setting of the search, in one place. Lengths are metres, and costs are in units of one `should` relation."""

from typing import NamedTuple

import numpy as np


class Penalty(NamedTuple):
    """The weights of one Gauss-Newton step."""

    contact: float  # the stiffness of an overlap between solids
    loss_scale: float  # the error past which a residual begins to give
    damping: float

    @property
    def give(self) -> float:
        """The overlap that the pull of one residual can cause."""
        return max(100 / max(self.contact, 1), 5e-5)


Schedule = tuple[tuple[Penalty, ...], ...]  # the steps to take on each linearization

LOSS_SCALE = 0.01


def _stiffening(first: float, linearizations: int, steps: int) -> Schedule:
    """Damping rises with the contacts, or a relation that gave darts back into whatever pushed it out."""
    contacts = np.geomspace(first, 3e4, linearizations * steps).reshape(linearizations, steps).tolist()
    return tuple(tuple(Penalty(contact, LOSS_SCALE, 0.03 * contact) for contact in row) for row in contacts)


_SOFT, _RIGID = Penalty(1, LOSS_SCALE, 0.005), Penalty(1e8, 3e-4, 1e6)


class Patience(NamedTuple):
    """How long a phase goes on: its most rounds of proposals, and the most in a row that bring no progress."""

    rounds: int
    stalled: int


class Config(NamedTuple):
    # Gauss-Newton
    literal: Schedule = ((Penalty(0, LOSS_SCALE, 1e-4),) * 2,) * 2  # relations alone
    nudging: Schedule = ((Penalty(0.01, LOSS_SCALE, 1e-4),) * 2,) * 2  # overlaps part only where relations let them
    soft: Schedule = ((_SOFT, _SOFT), (_SOFT, _SOFT, Penalty(5, LOSS_SCALE, 0.02)))
    squeezing: Schedule = _stiffening(100, 2, 4)
    quick_squeezing: Schedule = _stiffening(300, 2, 3)
    finishing: Schedule = (
        (Penalty(1e5, 5e-3, 1e3), Penalty(1e6, 3e-3, 1e4), Penalty(1e7, 1e-3, 1e5)),
        *[(_RIGID,) * 3] * 4,
    )
    contact_margin: float = 0.2  # pairs this near are kept for the steps of one linearization
    most_dense_bodies: int = 80

    # Proposals
    tries: int = 24  # poses tried for a body at fault
    first_tries: int = 6  # and for one that has no pose yet
    projection_steps: int = 2
    straying: float = 0.004  # the cost of each metre that a body moves from where it was, or stands from its anchor
    swapping: float = 0.4  # the share of layouts that swap two bodies, once the search is stuck
    heat: float = 0.3  # how much worse a layout may get, once the search is stuck

    # Phases of one search
    population_load: float = 400  # layouts times bodies, roughly
    strict: Patience = Patience(120, 22)
    relaxed: Patience = Patience(7, 2)
    unjamming: Patience = Patience(30, 10)
    stalled_on_priors: int = 3
    stalled_on_preferences: int = 7
    stuck_after: int = 2  # rounds without progress, after which layouts stop breeding and explore
    most_walked_objects: int = 120  # above this, routes are judged only at the end

    # Passes over the whole problem
    repairs: tuple[str, ...] = ("reshape_units", "unseal_units", "widen_routes")  # methods of Pipeline, in order
    starts: int = 10  # while the best layout nearly holds
    starts_when_far_off: int = 2
    rounds_for_relations: int = (
        1500  # passes stop after so many rounds in all, while a relation or an overlap is at fault
    )
    rounds_for_defaults: int = 80  # and while only clearances, routes or preferences are
    reshapings: int = 20
    widenings: int = 4
