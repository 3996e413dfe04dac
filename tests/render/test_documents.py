"""Drawings to scale, measured by readers that did not write them."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest

from roomwright.render.dimensions import offsets
from roomwright.tools import call
from roomwright.tools.pictures import subject_of
from tests.render.rooms import apartment, banquet, bedroom, furnish

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = '=<b onload="x">&\'</svg>'


def export(workspace, scene, format):
    return Path(call(workspace, "export_scene", {"scene": scene, "format": format})["path"]).read_bytes()


def pdf_pages(data):
    with pypdfium2.PdfDocument(data) as document:
        return [page.get_textpage().get_text_bounded() for page in document]


@pytest.mark.parametrize(("size", "units"), [([3, 2], "m"), ([5, 9], "cm"), ([31, 18], "m"), ([6.1, 4.2], "ft")])
def test_a_pdf_measures_true_to_its_stated_scale(workspace, size, units):
    call(workspace, "create_scene", {"scene": "room", "size": size, "display_units": units})
    data, pixels_per_metre = export(workspace, "room", "pdf"), 4000
    ratio = int(re.search(r"Scale 1:(\d+)", pdf_pages(data)[0])[1])
    with pypdfium2.PdfDocument(data) as document:
        paper = sorted(round(points * 25.4 / 72) for points in document[0].get_size())
        pixels = np.array(document[0].render(scale=pixels_per_metre * 0.0254 / 72).to_pil().convert("RGB"))
    floor = (pixels == (0xFA, 0xF7, 0xF1)).all(2)
    measured = np.array([floor.sum(1).max(), floor.sum(0).max()]) / pixels_per_metre
    assert measured == pytest.approx(np.array(size) / ratio, abs=0.0005)
    assert paper in ([210, 297], [297, 420], [420, 594], [216, 279])


def test_an_svg_measures_true_and_puts_each_object_in_its_place(workspace):
    root = ElementTree.fromstring(export(workspace, bedroom(workspace), "svg"))
    ratio = int(re.search(r"Scale 1:(\d+)", " ".join(root.itertext()))[1])
    metres = float(root.get("width").removesuffix("mm")) / 1000 / float(root.get("viewBox").split()[2]) * ratio

    def points(name):
        paths = " ".join(path.get("d") for path in root.iter(f"{SVG}path") if path.get("data-object") == name)
        return np.array(re.findall(r"([-\d.]+),([-\d.]+)", paths), float) * [metres, -metres]

    assert np.ptp(points("wardrobe"), axis=0) == pytest.approx([0.6, 1.2], abs=0.001)
    assert points("wardrobe").min(0) - points("desk").min(0) == pytest.approx([3.55, 1.6], abs=0.001)


def test_the_list_has_every_piece_with_its_size_and_offsets(workspace):
    listing = pdf_pages(export(workspace, bedroom(workspace), "pdf"))[1]
    assert "wardrobe 1.2 \u00d7 0.6 \u00d7 2 m west against wall 2, 1 m from wall 3" in listing
    pages = pdf_pages(export(workspace, banquet(workspace, 3, 2), "pdf"))
    listing = "\n".join(pages[1:])
    assert re.findall(r"^(\d+) [a-z]", listing, re.MULTILINE) == [str(n) for n in range(1, 14)]
    assert sum(map(int, re.findall(r"with (\d+) chairs", listing))) == 61 - 13


def test_offsets_are_to_walls_that_a_tape_can_reach(workspace):
    found = offsets(subject_of(workspace, apartment(workspace)))
    reached = {name: {offset.wall: round(offset.distance, 3) for offset in pair} for name, pair in found.items()}
    assert reached["island"] == {"wall_2": 1.0, "wall_3": 1.4}
    assert reached["fridge"] == {"wall_1": 0, "wall_2": 2.55}  # wall_4 is nearer in x, but is not beside it


def test_a_label_stays_text(workspace):
    pieces = [
        ("a", "table", 1, 1, 0, {"label": MARKUP}),
        ("b", "table", 3, 1, 0, {"label": "K\u00fcche\x07\n\u0441\u0442\u043e\u043b"}),
        ("c", "table", 3, 3, 0, {"label": "\u98df\u5353"}),
    ]
    furnish(workspace, "room", {"size": [4, 4]}, pieces)
    root = ElementTree.fromstring(export(workspace, "room", "svg"))
    assert {element.tag.removeprefix(SVG) for element in root.iter()} == {"svg", "title", "rect", "path", "text"}
    assert {MARKUP, "K\u00fcche \u0441\u0442\u043e\u043b", "\u98df\u5353"} <= set(root.itertext())
    reply = call(workspace, "export_scene", {"scene": "room", "format": "pdf"})
    listing = pdf_pages(Path(reply["path"]).read_bytes())[1]
    assert MARKUP in listing
    assert "K\u00fcche \u0441\u0442\u043e\u043b" in listing
    assert "labels of c" in str(reply)


def test_a_failing_layout_says_so_on_every_page(workspace):
    furnish(workspace, "room", {"size": [3, 3]}, [("a", "table", 1.5, 1.5, 0), ("b", "table", 1.7, 1.5, 0)])
    assert ["FAILING" in page for page in pdf_pages(export(workspace, "room", "pdf"))] == [True, True]
    assert b"FAILING" in export(workspace, "room", "svg")


@pytest.mark.parametrize("format", ["svg", "pdf", "html"])
def test_the_same_scene_gives_the_same_file(workspace, format):
    assert export(workspace, bedroom(workspace), format) == export(workspace, "bedroom", format)
