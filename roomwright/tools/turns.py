"""A bounded queue for heavy work, served in order of arrival."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roomwright.errors import Refusal

SECONDS_BETWEEN_CHECKS = 0.1


class Turns:
    def __init__(self, at_once: int = 2, most_waiting: int = 32) -> None:
        self.at_once, self.most_waiting = at_once, most_waiting
        self._line: list[object] = []  # the first `at_once` are running
        self._changed = threading.Condition()

    def _ahead(self, ticket: object) -> int:
        return self._line.index(ticket) + 1 - self.at_once

    @contextmanager
    def taken(self, waiting: Callable[[int], None]) -> Iterator[None]:
        """Waits for a turn and holds it. `waiting` hears the place in the queue, and raises to leave it."""
        ticket = object()
        with self._changed:
            if len(self._line) >= self.at_once + self.most_waiting:
                raise Refusal(
                    f"The server is busy: {self.most_waiting} solves and scans are waiting, which is its limit. "
                    "Nothing was changed. Send the same call again in a minute."
                )
            self._line.append(ticket)
        try:
            while True:
                with self._changed:
                    if self._changed.wait_for(lambda: self._ahead(ticket) <= 0, SECONDS_BETWEEN_CHECKS):
                        break
                    place = self._ahead(ticket)
                waiting(place)
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()
