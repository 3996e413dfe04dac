import csv

import numpy as np
import pytest

from roomwright import tools
from roomwright.errors import Refusal

CLEAN = "name,width (m),depth (m),height (m),quantity\nCafé table,0.7,0.7,0.75,1\nChair,0.45,0.5,0.9,2\n"
SAVED = {
    "excel": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "german": CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "titled": ("Furniture list,,,,\n\n" + CLEAN.replace("\nChair", "\n,,,,\nChair") + "Total,,,,3\n").encode(),
    "shouted": CLEAN.replace("name,width (m)", " NAME , Width [M]").encode(),
    "unitless": "Item,W,D,H,Qty,Price\nCafé table,70,70,75,1,99\nChair,45,50,90,2,20\n".encode(),
    "one cell": "Item;Size;Qty\nCafé table;70 x 70 x 75 cm;1\nChair;450x500x900mm;2\n".encode(),
    "unit column": "Item,W,D,H,Qty,Unit\nCafé table,700,700,750,1,mm\nChair,45,50,90,2,cm\n".encode(),
}


@pytest.fixture
def listed(workspace, folder):
    def imported(data, **arguments):
        tools.create_scene(workspace, scene="room", size=[6, 6])
        (folder / "list.csv").write_bytes(data)
        tools.import_scene(workspace, scene="room", path=str(folder / "list.csv"), **arguments)
        return workspace.store.load("room").scene

    return imported


@pytest.mark.parametrize("data", [CLEAN.encode(), *SAVED.values()], ids=["clean", *SAVED])
def test_lists_as_people_save_them_agree(listed, data):
    assert listed(data) == (scene := listed(data))
    assert [(item.id, item.label, item.size) for item in scene.objects] == [
        ("cafe_table", "Café table", [0.7, 0.7, 0.75]),
        ("chair_1", "Chair", [0.45, 0.5, 0.9]),
        ("chair_2", "Chair", [0.45, 0.5, 0.9]),
    ]


@pytest.mark.parametrize(
    ("header", "cell", "metres"),
    [
        ("w_mm", "1,200", 1.2),
        ("w_mm", "1.200", 1.2),
        ("w_mm", "1 200", 1.2),
        ("w_m", "1,200", 1.2),
        ("w_in", "47 1/2", 1.2065),
        ("w_cm", "4'", 1.2192),
        ("w_cm", "1.2E+02", 1.2),
    ],
)
def test_numbers_as_people_write_them(listed, header, cell, metres):
    assert listed(f"name;{header}\ndesk;{cell}\n".encode()).objects[0].size == [metres, 0.7, 0.75]


def test_a_length_suits_its_category(listed):
    scene = listed(b"name,length,width,height\nbed,200,160,90\ntable,180,90,75\n")
    assert [item.size[:2] for item in scene.objects] == [[1.6, 2], [1.8, 0.9]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,w,d,h\nthing,40,30,20\n", "Give units"),
        ("name,w,d,h\ndesk,1,2,0,7,0,75\n", "line 2: it has more cells"),
        ("name,w,d,h\ndesk,1.2,0.7,0.75\nchair,0.4", "line 3: .* cut short"),
        ("name,w,d,h\n\ndesk,wide,0.7,0.75\n", "line 3: width"),
        ("name,qty\ndesk,1.5\n", "line 2: quantity"),
        ("name,qty\ndesk,4000\nchair,4000\n", "limit is 5,000"),
        ("name\nzorblax\n", "needs a width"),
        ('name,w\n"desk,1.2\nchair,0.4\n', "not closed"),
        ("a,b\n1,2\n", "No header"),
    ],
)
def test_an_unclear_list_is_refused_with_its_line(listed, text, message):
    with pytest.raises(Refusal, match=message):
        listed(text.encode())


def test_an_exported_list_runs_no_formula_and_comes_back(flat, export, listed, assert_same_objects):
    with (path := export("csv")).open(encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert rows["sofa"]["label"].startswith("'=1+1")
    assert_same_objects(scene := listed(path.read_bytes()), flat)
    assert {(r.kind, r.target) for r in scene.relations} == {("on", "table"), ("seats", "table"), ("mounted", "wall_1")}


def test_typed_walls_share_out_their_closing_error(load):
    scene, reply = load(walls=["East 4.02, door 80 cm at 0.5", "left 3", "W 3,98; window 1.2 at 1 m", "left: 9'10\""])
    assert reply["closing_error"] == pytest.approx(np.hypot(0.04, 3 - 2.9972), abs=1e-4)
    assert np.allclose(scene.room.outline, [[0, 0], [4, 0], [4, 2.9986], [0, 2.9986]], atol=2e-4)
    assert "wall_1 -20 mm" in reply["notes"][0]
    assert (scene.room.doors[0].center, scene.room.doors[0].swing) == ([0.9, 0], "in")
    assert scene.room.windows[0].center == pytest.approx([2.4, 2.9986], abs=2e-4)


def test_walls_from_a_file_clockwise_and_with_a_cut_corner(load, folder):
    (folder / "den.txt").write_bytes(
        b"\xef\xbb\xbfDen\r\n\r\nnorth 300\r\neast 300\r\nright 45 deg 141.42\r\nsouth 200\r\nwest 400\r\n"
    )
    scene, reply = load(folder / "den.txt", units="cm")
    assert reply["closing_error"] == 0
    assert np.allclose(scene.room.outline, [[0, 0], [0, 3], [3, 3], [4, 2], [4, 0]], atol=1e-4)


@pytest.mark.parametrize(
    ("walls", "message"),
    [
        (["east 4", "north 3", "west 3.4", "south 3"], r"0\.6 m east .* wall 1, wall 3"),
        (["north wall 4", "east 3", "south 4", "west 3"], "wall 1: write the way you walk"),
        (["east 4, door 1 at 3.5", "north 3", "west 4", "south 3"], "past the wall's end"),
        (["east 2", "north 2", "west 1", "south 3", "west 1", "north 1"], "crosses itself"),
    ],
)
def test_bad_walks_are_refused(load, walls, message):
    with pytest.raises(Refusal, match=message):
        load(walls=walls)
