"""Units that files are drawn in, and telling which when a file does not say."""

import math
import re
from collections.abc import Sequence
from statistics import median
from typing import Literal

from roomwright.geometry.lengths import parse_length

Unit = Literal["m", "cm", "mm", "in", "ft"]
METRES: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
BARE = re.compile(r"[-\u2212]?[\d.,/ ]+([eE][-+]?\d+)?")
NEAR = 1.5  # under the square root of 2.54, so that centimetres and inches cannot both fit


def unit_by_size(drawn: Sequence[float], usual: Sequence[float]) -> Unit | None:
    """The unit in which things drawn this big are close to their usual size in metres."""
    scale = median(known / length for length, known in zip(drawn, usual, strict=True))
    return next((unit for unit, metres in METRES.items() if abs(math.log(scale / metres)) < math.log(NEAR)), None)


def readings(length: float) -> str:
    """What a length would be in each unit."""
    return ", ".join(f"{length * metres:.3g} m in {unit}" for unit, metres in METRES.items())


def length_in(text: str, unit: Unit) -> float:
    """Metres, from a length with its own unit or from a bare number in `unit`."""
    if re.fullmatch(r"(?i)-?\d(\.\d+)?e[-+]?\d{1,2}( \w+)?", text):  # as programs write small numbers
        number, _, stated = text.partition(" ")
        text = f"{float(number):.9f} {stated}"
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?![\d/]))", "", text.strip())  # 1 200
    text = re.sub(r"(?<=\d)[.,](\d{3})(?=[.,]\d)", r"\1", text)  # 1,200.5 and 1.200,5
    if found := re.fullmatch(r"([-\u2212]?\d+)([.,])(\d{3}) ?(m|mm)?", text.lower()):
        # Nothing in a room is 1,200 m long, nor 1.200 mm.
        whole, mark, fraction, stated = found.groups()
        if (stated or unit) == "mm" and re.fullmatch(r"\D?[1-9]", whole):
            return float(parse_length(f"{whole}{fraction} mm"))
        if (stated or unit) == "m" or (mark == "," and not re.fullmatch(r"\D?[1-9]", whole)):
            text = text.replace(",", ".")
    try:
        return parse_length(f"{text} {unit}" if BARE.fullmatch(text) else text)
    except ValueError:
        raise ValueError(
            'it is not a length, or its comma is ambiguous; write it like 1.2, "80 cm" or "2 ft 6 in"'
        ) from None
