"""Bradley-Terry ratings on the Elo scale."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import Array

CENTRE, SCALE = 1500, 400 / math.log(10)
Z_95 = 1.959964


class Rating(NamedTuple):
    elo: float
    low: float
    high: float


class Standings(NamedTuple):
    """`wins[i, j]` counts the tasks that `names[i]` won against `names[j]`.

    `tempered` says that every pair was given one drawn game, because the table itself has no finite ratings.
    """

    names: list[str]
    wins: Array
    ratings: list[Rating]
    tempered: bool


def _fit(wins: Array) -> tuple[Array, Array]:
    """The strengths of greatest likelihood, which sum to zero, and their standard errors."""
    from scipy.special import expit

    games, strength = wins + wins.T, np.zeros(len(wins))
    for _ in range(200):
        chance = expit(strength[:, None] - strength)
        weight = games * chance * chance.T
        covariance = np.linalg.pinv(np.diag(weight.sum(1)) - weight, rcond=1e-10, hermitian=True)
        step = covariance @ (wins - games * chance).sum(1)
        strength += step / max(abs(step).max(), 1)  # Newton's step, shortened while it is far out
        if abs(step).max() < 1e-10:
            break
    return strength, np.sqrt(np.diag(covariance))


def standings(games: Iterable[tuple[str, str]]) -> Standings:
    """From each game's winner and loser. Intervals are 95%, from the Fisher information, about the field's mean."""
    from scipy.sparse.csgraph import connected_components

    games = list(games)
    names = sorted({name for game in games for name in game})
    wins = np.zeros((len(names), len(names)), int)
    for winner, loser in games:
        wins[names.index(winner), names.index(loser)] += 1
    tempered = bool(connected_components(wins, connection="strong")[0] > 1)
    strength, error = _fit(wins + tempered * (1 - np.eye(len(names))) / 2)
    rows = CENTRE + SCALE * (strength[:, None] + Z_95 * error[:, None] * [0, -1, 1])
    return Standings(names, wins, [Rating(*row) for row in rows.tolist()], tempered)
