"""What a builder works with: the size wanted, seeded design choices, and the parts made so far."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from random import Random
from typing import Concatenate, Literal, ParamSpec, TypeVar

import numpy as np

from roomwright.catalog.categories import Category
from roomwright.catalog.curves import Floats
from roomwright.catalog.solids import Axis, Solid

Option = TypeVar("Option")
Arguments = ParamSpec("Arguments")
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Part(Solid):
    """One closed piece of an object. `material` is a key of `MATERIALS`.

    Pieces with one `name` make up a part as a person would name it. The first piece of one that moves has its `joint`.
    """

    material: str
    name: str = "frame"
    joint: "Joint | None" = None


@dataclass(frozen=True)
class Joint:
    """How a door, lid or drawer moves, measured against its first piece's box so that it follows any stretch."""

    kind: Literal["revolute", "prismatic"]
    axis: Axis
    anchor: Floats
    amount: float

    @classmethod
    def of(cls, motion: "Hinge | Slide", piece: Solid) -> "Joint":
        low, sides = piece.vertices.min(0), np.ptp(piece.vertices, axis=0)
        if isinstance(motion, Hinge):
            return cls("revolute", motion.axis, (motion.pivot - low) / sides, math.radians(motion.degrees))
        return cls("prismatic", "y", np.full(3, 0.5), motion.travel / sides[1])

    def pivot(self, piece: Solid) -> Floats:
        return np.asarray(piece.vertices.min(0) + self.anchor * np.ptp(piece.vertices, axis=0))

    def limit(self, piece: Solid) -> float:
        """Radians or metres when fully open."""
        return float(self.amount * (1 if self.kind == "revolute" else np.ptp(piece.vertices[:, 1])))


@dataclass(frozen=True)
class Hinge:
    """Turns by `degrees` when fully open."""

    pivot: tuple[float, float, float]
    axis: Axis
    degrees: float


@dataclass(frozen=True)
class Slide:
    """Comes forward by `travel` when fully open."""

    travel: float


class Kit:
    """Every choice takes its default first, which is what style 0 gets."""

    def __init__(self, category: Category, size: tuple[float, float, float], style: int, sized: bool) -> None:
        self.category = category
        self.name = category.name
        self.w, self.d, self.h = size
        self.plain = style == 0
        self.free = not (sized or self.plain)
        self.parts: list[Part] = []
        self.joints: list[tuple[Hinge | Slide, range]] = []
        self._random = Random(f"{category.name} {style}")
        self.wood = self.pick("wood", "wood", "dark_wood", "pale_wood", "paint")
        self.fabric = self.pick("fabric", "warm_fabric", "green_fabric", "leather", "linen")
        self.metal = self.pick("dark_metal", "metal", "brass")
        self.loosen(1.1, 1.1, 1.06)

    @property
    def size(self) -> tuple[float, float, float]:
        return self.w, self.d, self.h

    def vary(self, default: float, low: float, high: float) -> float:
        return default if self.plain else self._random.uniform(low, high)

    def count(self, default: int, low: int, high: int) -> int:
        return default if self.plain else self._random.randint(low, high)

    def chance(self, probability: float, default: bool = False) -> bool:
        return default if self.plain else self._random.random() < probability

    def pick(self, *options: Option) -> Option:
        """One of `options`; repeating one makes it likelier."""
        return options[0] if self.plain else self._random.choice(options)

    def prefer(self, w: Range | None = None, d: Range | None = None, h: Range | None = None) -> None:
        """Take the size that suits the design from these ranges, unless the caller gave one."""
        self._resize(*(self.vary(now, *span) if span else now for now, span in zip(self.size, (w, d, h), strict=True)))

    def loosen(self, w: float = 1.0, d: float = 1.0, h: float = 1.0) -> None:
        """Scale each axis by up to these factors either way, unless the caller gave a size."""
        self._resize(
            *(now * math.pow(most, self.vary(0, -1, 1)) for now, most in zip(self.size, (w, d, h), strict=True))
        )

    def _resize(self, w: float, d: float, h: float) -> None:
        if self.free:
            self.w, self.d, self.h = w, w if self.category.shape == "round" else d, h

    def add(self, material: str, *solids: Solid) -> None:
        self.parts += [Part(solid.vertices, solid.faces, material) for solid in solids]

    def pair(self, material: str, *solids: Solid) -> None:
        """Add each solid and its mirror image in x."""
        self.add(material, *solids, *(solid.scaled(x=-1) for solid in solids))

    def quad(self, material: str, *solids: Solid) -> None:
        """Add each solid and its mirror images in x and y."""
        self.pair(material, *solids, *(solid.scaled(y=-1) for solid in solids))

    def around(self, material: str, count: int, *solids: Solid, start: float = 0.0) -> None:
        """Add `count` copies, evenly spaced about the z axis."""
        self.add(material, *(one.turned("z", start + 360 * step / count) for step in range(count) for one in solids))

    @contextmanager
    def placed(self, place: Callable[[Part], Part]) -> Iterator[None]:
        """Pass the parts added in this block through `place`."""
        first = len(self.parts)
        yield
        self.parts[first:] = map(place, self.parts[first:])

    def shifted(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> AbstractContextManager[None]:
        return self.placed(lambda part: part.moved(x, y, z))

    def mirrored(self, flip: bool = True) -> AbstractContextManager[None]:
        return self.placed(lambda part: part.scaled(x=-1 if flip else 1))

    @contextmanager
    def paired(self, twin: bool = True) -> Iterator[None]:
        """The parts added in this block get mirror images in x, choices and all."""
        first = len(self.parts)
        yield
        self.parts += [part.scaled(x=-1) for part in self.parts[first:] if twin]

    @contextmanager
    def moving(self, joint: Hinge | Slide) -> Iterator[None]:
        """The parts added in this block open together. `placed` does not carry a hinge's pivot along."""
        first = len(self.parts)
        yield
        self.joints.append((joint, range(first, len(self.parts))))
        kind = "drawer" if isinstance(joint, Slide) else "door" if joint.axis == "z" else "flap"
        self.parts[first:] = [replace(part, name=f"{kind}_{len(self.joints)}") for part in self.parts[first:]]
        self.parts[first] = replace(self.parts[first], joint=Joint.of(joint, self.parts[first]))


def builds(
    name: str,
) -> Callable[[Callable[Concatenate[Kit, Arguments], Option]], Callable[Concatenate[Kit, Arguments], Option]]:
    """Marks a builder, so that the pieces that it adds and does not name itself get this name."""

    def mark(builder: Callable[Concatenate[Kit, Arguments], Option]) -> Callable[Concatenate[Kit, Arguments], Option]:
        @wraps(builder)
        def named(kit: Kit, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Option:
            with kit.placed(lambda part: replace(part, name=name) if part.name == Part.name else part):
                return builder(kit, *arguments, **keywords)

        return named

    return mark
