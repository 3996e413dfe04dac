"""Who follows whom: the order in which bodies are first placed, and what goes along when one is moved."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Forest(NamedTuple):
    """Bodies in an order where each is followed at once by all its followers, up to but excluding `ends`."""

    order: list[int]
    ends: list[int]
    parents: list[int]
    roots: list[int]


def forest_of(count: int, links: Iterable[tuple[int, int]]) -> Forest:
    """Each body follows the first that it is linked to, unless that closes a loop. Body 0 follows and leads none."""
    parent, tree = list(range(count)), list(range(count))

    def root(body: int) -> int:
        while tree[body] != body:
            tree[body] = tree[tree[body]]
            body = tree[body]
        return body

    followers: list[list[int]] = [[] for _ in range(count)]
    for body, leader in links:
        if body and leader and parent[body] == body and root(leader) != body:
            parent[body] = tree[body] = leader
            followers[leader].append(body)
    order, waiting = [], [body for body in reversed(range(count)) if parent[body] == body]
    while waiting:
        order.append(body := waiting.pop())
        waiting += reversed(followers[body])
    place, size = {body: n for n, body in enumerate(order)}, [1] * count
    for body in reversed(order):
        size[parent[body]] += size[body] * (parent[body] != body)
    ends = [place[body] + size[body] for body in order]
    return Forest(order, ends, [place[parent[body]] for body in order], [place[root(body)] for body in order])


def waves_of(bodies: Sequence[int], links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The bodies in groups, each after those that it is linked to. A loop is opened at its first body."""
    needs: dict[int, set[int]] = {body: set() for body in bodies}
    needed_by: dict[int, set[int]] = {body: set() for body in bodies}
    for body, leader in links:
        if body != leader and body in needs and leader in needs:
            needs[body].add(leader)
            needed_by[leader].add(body)
    waves, wave = [], [body for body in bodies if not needs[body]]
    while needs:
        waves.append(wave := wave or [next(iter(needs))])
        for body in wave:
            del needs[body]
        freed = {other for body in wave for other in needed_by[body] if other in needs}
        wave = [body for body in sorted(freed) if not any(leader in needs for leader in needs[body])]
    return waves
