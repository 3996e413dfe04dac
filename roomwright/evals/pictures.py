"""The top and side views of a scored layout."""

import io
from functools import cached_property
from pathlib import Path

from PIL import Image

from roomwright.meshes.scene import scene_graph
from roomwright.render import png, staging
from roomwright.render.drawing import GREY
from roomwright.render.photograph import photograph
from roomwright.render.sheet import plan_sheet
from roomwright.render.subject import Standing, Subject
from roomwright.schemas.scene import Scene

VIEWS = ("top", "side")
IN_REPORT = (900, 900)


class Scored(Subject):
    """The agent's relations are not part of what is scored, so nothing is said of them or of its solve."""

    def __init__(self, scene: Scene, marked: bool) -> None:
        super().__init__(scene)
        self.validation.broken, self.validation.intrusions = [], []
        if not marked:
            self.validation.clashes, self.validation.routes = [], []

    @cached_property
    def standing(self) -> Standing:
        return super().standing if self.failing else Standing("LAYOUT", GREY)


def views_of(scene: Scene, files: Path, marked: bool) -> list[Image.Image]:
    """`marked` shows overlaps and blocked routes. A judge is left to find them."""
    subject = Scored(scene, marked)
    stage = staging.corner(subject, scene_graph(subject.scene, files).flattened(), None, None)
    return [png.painted(plan_sheet(subject).drawing), photograph(subject, stage)]


def for_report(image: Image.Image) -> bytes:
    image.thumbnail(IN_REPORT)
    image.save(data := io.BytesIO(), "WEBP", quality=75, method=1)
    return data.getvalue()
