"""The limits that are quick to try. The benchmark tries them all, from both sides."""

import pytest

from benchmarks import service_limits as limits

QUICK_TO_REACH = [limits.objects, limits.size, limits.outline_extent, limits.time_limit]


@pytest.mark.parametrize("limit", limits.LIMITS)
def test_a_call_past_a_limit_is_refused_with_its_figure(limit, tmp_path):
    proper, _, words = limits.attempt(limit, True, tmp_path)
    assert proper, words


@pytest.mark.parametrize("limit", QUICK_TO_REACH)
def test_a_call_at_a_limit_works(limit, tmp_path):
    proper, _, words = limits.attempt(limit, False, tmp_path)
    assert proper, words
