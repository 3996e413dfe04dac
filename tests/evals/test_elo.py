import math

import numpy as np
import pytest

from roomwright.evals.elo import standings


def games(names, table):
    return [
        (a, b)
        for a, row in zip(names, table, strict=True)
        for b, won in zip(names, row, strict=True)
        for _ in range(won)
    ]


def test_the_papers_win_table_gives_the_papers_ratings():
    """Table 2 of R3L."""
    found = standings(games("abcd", [[0, 25, 21, 4], [2, 0, 4, 0], [6, 23, 0, 3], [23, 27, 24, 0]]))
    assert [rating.elo for rating in found.ratings] == pytest.approx([1597, 1117, 1419, 1866], abs=1)
    assert not found.tempered


def test_ten_to_one_is_400_points_with_the_binomial_interval():
    winner, loser = standings(games("ab", [[0, 100], [10, 0]])).ratings
    assert (winner.elo, loser.elo) == pytest.approx((1700, 1300))
    assert winner.high - winner.elo == pytest.approx(1.96 * 400 / math.log(10) * math.sqrt(1 / 100 + 1 / 10) / 2, 1e-3)


def test_an_unbeaten_agent_has_a_finite_rating_and_a_wide_interval():
    found = standings(games("ab", [[0, 27], [0, 0]]))
    assert found.tempered and found.ratings[0].elo == pytest.approx(1500 + 200 * math.log10(55))
    assert found.ratings[0].high - found.ratings[0].low > 400


def test_the_intervals_hold_the_truth_95_times_in_100():
    rng, truth, held = np.random.default_rng(0), np.array([1350, 1480, 1670]), []
    for _ in range(300):
        won = np.triu(rng.binomial(27, 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))), 1)
        ratings = standings(games("abc", won + np.tril(27 - won.T, -1))).ratings
        held += [rating.low <= elo <= rating.high for rating, elo in zip(ratings, truth, strict=True)]
    assert 0.93 < np.mean(held) < 0.98
