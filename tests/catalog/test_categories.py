import subprocess
import sys

import pytest

from roomwright.catalog.categories import CATEGORIES, find_category, search_categories


def test_every_name_and_synonym_finds_its_own_category() -> None:
    assert len(CATEGORIES) >= 90
    for category in CATEGORIES.values():
        for phrase in (category.name, *category.synonyms):
            assert find_category(phrase) is category, phrase


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Oak Dining-Chair", "dining_chair"),
        ("pupil_chair", "chair"),
        ("base_unit_600", "base_cabinet"),
        ("coffeeTable", "coffee_table"),
        ("night stand", "nightstand"),
        ("benches", "bench"),
        ("bookshelves", "bookcase"),
        ("TVs", "tv"),
        ("tall chest of drawers", "dresser"),
        ("table with lamp", "table"),
        ("nightstand_left", "nightstand"),
        ("bar_2", "bar_counter"),
    ],
)
def test_everyday_wording_is_understood(text: str, name: str) -> None:
    assert find_category(text) is CATEGORIES[name]


@pytest.mark.parametrize("text", ["", "42", "aquarium", "chair leg", "sound bar", "hair dryer", "cover for sofa"])
def test_nothing_is_guessed(text: str) -> None:
    assert find_category(text) is None


def test_traits_are_read_from_the_table() -> None:
    board, table = CATEGORIES["whiteboard"], CATEGORIES["round_table"]
    assert (board.shape, board.mount, board.use, board.backs_wall) == ("box", "wall", "board", True)
    assert (table.shape, table.mount, table.use, table.backs_wall) == ("round", "floor", "table", False)


def test_search_puts_the_named_category_first_and_forgives_slips() -> None:
    assert search_categories("couch")[0].name == "sofa"
    assert search_categories("wardobe")[0].name == "wardrobe"
    assert {"floor_lamp", "desk_lamp"} <= {category.name for category in search_categories("lamps")}
    assert len(search_categories("table", most=3)) == 3
    assert search_categories("zzz") == []


def test_the_table_loads_without_numpy() -> None:
    script = "import sys, roomwright.catalog.categories; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
