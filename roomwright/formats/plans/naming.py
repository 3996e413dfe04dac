"""Ids and categories from the names that other programs give things."""

import re
import unicodedata
from functools import lru_cache

from roomwright.catalog.categories import CATEGORIES, category_of
from roomwright.fields import ID
from roomwright.layout.integrity import RESERVED

SHORTEST_WORD = 5


class Ids:
    """Hands out ids that are valid and unused."""

    def __init__(self) -> None:
        self.taken, self.counts = set(RESERVED), dict[str, int]()

    def new(self, name: str, fallback: str) -> str:
        plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = name if ID.fullmatch(name) else re.sub("[^a-z0-9]+", "_", plain.lower())[:56].strip("_") or fallback
        chosen = stem = f"{stem}_{fallback}" if re.fullmatch(r"(?i)wall(_\d+)?", stem) else stem
        while chosen.lower() in self.taken:
            self.counts[stem] = self.counts.get(stem, 1) + 1
            chosen = f"{stem[:56]}_{self.counts[stem]}"
        self.taken.add(chosen.lower())
        return chosen


@lru_cache(maxsize=4096)
def category_in(name: str) -> str | None:
    """The category that a name gives, even run together as CAD blocks have it: FIXT-WASHER26."""
    if known := category_of(name):
        return known.name
    words = re.findall(r"[a-z]+", name.lower())
    phrases = [
        (len(phrase), category.name)
        for category in CATEGORIES.values()
        for phrase in (re.sub("[ _]", "", text) for text in (category.name, *category.synonyms))
        if any(word == phrase or (len(phrase) >= SHORTEST_WORD and word.endswith(phrase)) for word in words)
    ]
    return max(phrases)[1] if phrases else None
