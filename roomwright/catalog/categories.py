"""The table of furniture categories, and look-up by the words people use for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from importlib.resources import files
from typing import Literal, TypeVar, get_args

Shape = Literal["box", "round"]
Mount = Literal["floor", "flat", "surface", "wall", "ceiling"]
Use = Literal[
    "none", "chair", "seat", "bed", "storage", "shelves", "appliance", "counter",
    "desk", "table", "toilet", "basin", "shower", "fireplace", "board", "play", "cue", "area",
]  # fmt: skip
L_ARM = 0.55  # the width of each arm of an L-shaped footprint, as a share of its shorter side
Trait = TypeVar("Trait", bound=str)


@dataclass(frozen=True)
class Category:
    """A kind of object: its usual [width, depth, height] in metres, and how it stands and is used."""

    name: str
    size: tuple[float, float, float]
    synonyms: tuple[str, ...]
    family: str
    shape: Shape
    mount: Mount
    use: Use
    backs_wall: bool


def _trait(options: Sequence[Trait], traits: Sequence[str]) -> Trait:
    """The option named among `traits`; the first option is the default."""
    return next((option for option in options if option in traits), options[0])


def _parse_row(row: str) -> Category:
    name, size, family, trait_text, synonyms = (cell.strip() for cell in row.split("|"))
    width, depth, height = map(float, size.split())
    traits = trait_text.split()
    return Category(
        name=name,
        size=(width, depth, height),
        synonyms=tuple(synonyms.split(", ")) if synonyms else (),
        family=family,
        shape=_trait(get_args(Shape), traits),
        mount=_trait(get_args(Mount), traits),
        use=_trait(get_args(Use), traits),
        backs_wall="backs_wall" in traits,
    )


def _read_table() -> dict[str, Category]:
    rows = files("roomwright.catalog").joinpath("categories.txt").read_text(encoding="utf-8").splitlines()
    categories = (_parse_row(row) for row in rows if row and not row.startswith("#"))
    return {category.name: category for category in categories}


def _singular(word: str) -> str:
    for plural, singular in (("shelves", "shelf"), ("ies", "y"), ("ches", "ch"), ("shes", "sh"), ("xes", "x")):
        if word.endswith(plural):
            return word.removesuffix(plural) + singular
    return word if word.endswith("ss") else word.removesuffix("s")


def _words(text: str) -> list[str]:
    """Lower-case singular words, without digits or punctuation."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    return [_singular(word) or word for word in re.findall(r"[^\W\d_]+", spaced.lower())]


def _phrases(category: Category) -> list[list[str]]:
    return [_words(phrase) for phrase in (category.name, *category.synonyms)]


CATEGORIES: dict[str, Category] = _read_table()

# Keys have no spaces, so that "night stand" and "nightstand" meet.
_BY_PHRASE = {"".join(phrase): category for category in CATEGORIES.values() for phrase in _phrases(category)}

# What follows one of these describes the thing and does not name it: "table with lamp" is a table.
_LINKS = frozenset({"with", "for", "by", "on", "in", "near", "beside", "under", "over", "at", "of"})
_TAGS = frozenset(
    {"left", "right", "front", "back", "north", "south", "east", "west", "small", "medium", "large", "cm", "mm"}
)
# Another word in front changes what these mean: a "sound bar" is no bar, nor a "hair dryer" a dryer.
_ONLY_ALONE = frozenset(
    {"bar", "screen", "console", "range", "cooker", "dryer", "heater", "fan", "plate", "dish", "runner", "keyboard"}
    | {"pedestal", "tree", "bike", "basket", "tub", "hood", "platform", "riser", "computer", "scanner", "trunk"}
)


def find_category(text: str) -> Category | None:
    """The category that `text` names, or whose name ends it ("oak dining chair"); None if there is none."""
    words = _words(text)
    head = words[: next((index for index, word in enumerate(words) if index and word in _LINKS), len(words))]
    while head and (head[-1] in _TAGS or len(head[-1]) == 1):
        head.pop()
    phrases = [words, *(words[start:] for start in range(len(head)) if start < len(words) - 1), head]
    phrases += [head[start:] for start in range(1, len(head)) if "".join(head[start:]) not in _ONLY_ALONE]
    for phrase in phrases:
        if category := _BY_PHRASE.get("".join(phrase)):
            return category
    return None


category_of = lru_cache(maxsize=4096)(find_category)


def _likeness(asked: str, known: str) -> float:
    if asked == known:
        return 1.0
    if len(asked) >= 3 and (known.startswith(asked) or known.endswith(asked)):
        return 0.6
    return 0.5 if SequenceMatcher(None, asked, known).ratio() >= 0.8 else 0.0


def _relevance(asked: Sequence[str], category: Category) -> float:
    name, *synonyms = _phrases(category)
    weights = {word: 0.6 for phrase in synonyms for word in phrase} | dict.fromkeys(name, 1.0)
    weights = {category.use: 0.4, category.mount: 0.4} | weights
    return sum(max(weight * _likeness(word, known) for known, weight in weights.items()) for word in asked)


def search_categories(words: str, most: int = 10) -> list[Category]:
    """Up to `most` categories related to `words`, best first. Slips of spelling are forgiven."""
    asked = [word for word in _words(words) if word not in _LINKS]
    named = find_category(words)
    scores = {category: _relevance(asked, category) for category in CATEGORIES.values() if category is not named}
    related = sorted((category for category in scores if scores[category]), key=lambda category: -scores[category])
    return ([named, *related] if named else related)[: max(most, 0)]
