"""Lengths and directions as people type and read them."""

import cmath
import math
import re
from fractions import Fraction
from typing import Literal

DisplayUnits = Literal["m", "cm", "mm", "ft"]

INCH = 0.0254
UNITS = {
    r"mm|millimet(?:re|er)s?": 0.001,
    r"cm|centimet(?:re|er)s?": 0.01,
    r"m|met(?:re|er)s?": 1.0,
    "\"|''|\u2033|\u201d|in|inch|inches": INCH,
    "'|\u2032|\u2019|ft|foot|feet": 12 * INCH,
}
TERM = re.compile(r"(?:(\d+)[ -])?(\d+/[1-9]\d*)\s*([^\d\s-]*)[\s-]*|(\d+\.?\d*|\.\d+)\s*([^\d\s-]*)[\s-]*")
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


def parse_length(text: str) -> float:
    """Metres from text such as `80 cm`, `13'6"` or `2 ft 3 1/2 in`. A bare number is metres."""
    unreadable = ValueError(f'{text[:30]!r} is not a length; give metres, or text such as "80 cm" or "13 ft 6 in"')
    body = text.strip().lower().replace("\u2212", "-")
    if re.search(r"\d,\d{3}(?!\d)", body):
        raise ValueError(f"{text[:30]!r} is ambiguous: write it without the comma, or with a decimal point")
    sign, body = (-1, body[1:]) if body.startswith("-") else (1, body)
    body, total, previous, position = body.replace(",", "."), 0.0, math.inf, 0
    if not 0 < len(body) <= 40:
        raise unreadable
    while position < len(body):
        if not (term := TERM.match(body, position)):
            raise unreadable
        whole, fraction, unit = term[1] or 0, term[2] or term[4], (term[3] or term[5] or "").rstrip(".")
        scale = next((metres for names, metres in UNITS.items() if re.fullmatch(names, unit)), None)
        if not unit and term.end() == len(body):
            scale = {math.inf: 1.0, 12 * INCH: INCH}.get(previous)
        if scale is None or scale >= previous:
            raise unreadable
        total, previous, position = total + float(int(whole) + Fraction(fraction)) * scale, scale, term.end()
    return round(sign * total, 9)


def format_length(metres: float, units: DisplayUnits = "m") -> str:
    if units == "ft":
        feet, quarters = divmod(round(abs(metres) / INCH * 4), 48)
        inches = f"{quarters // 4}{('', ' 1/4', ' 1/2', ' 3/4')[quarters % 4]}"
        inches = inches if feet else inches.removeprefix("0 ")
        sign = "-" if metres < 0 and (feet or quarters) else ""
        return sign + (f"{feet}'" if feet else "") + (f'{inches}"' if quarters or not feet else "")
    to_the_millimetre = (
        abs(metres) < 0.1 or abs(math.remainder(metres, 0.005)) < 1e-9
    )  # 0.915 is quoted as it was given
    scale, digits = {"m": (1, 3 if to_the_millimetre else 2), "cm": (100, 1), "mm": (1000, 0)}[units]
    return f"{round(metres * scale, digits) + 0.0:.10g} {units}"


def heading_of(yaw: float) -> complex:
    return cmath.rect(1, math.radians(yaw))


def yaw_of(heading: complex) -> float:
    return round(math.degrees(cmath.phase(heading)), 4) % 360


def compass(direction: complex) -> str:
    return COMPASS[round(cmath.phase(direction) / (math.pi / 4)) % 8]
