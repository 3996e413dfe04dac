"""The one typeface, and how much room words take in it."""

import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

from PIL import ImageFont

FAMILY = "Roboto"
CAP_HEIGHT = 0.71  # of the size
LEADING = 1.2
ELLIPSIS = "\u2026"


def font_file(bold: bool) -> str:
    return str(files("font_roboto") / "files" / f"{FAMILY}-{'Medium' if bold else 'Regular'}.ttf")


@lru_cache(maxsize=64)
def font(size: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(bold), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _advance(character: str, bold: bool) -> float:
    return font(1000, bold).getlength(character) / 1000 if _has_glyph(character) else 1.0


@cache
def _has_glyph(character: str) -> bool:
    return bytes(font(20).getmask(character)) != bytes(font(20).getmask("\U0010ffff")) or character == " "


def width_of(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(character, bold) for character in text)


def can_draw(text: str) -> bool:
    """The typeface has Latin, Greek and Cyrillic letters."""
    return all(map(_has_glyph, text))


def one_line(text: str) -> str:
    """A caller's text without line breaks or the control characters that XML forbids."""
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in unicodedata.normalize("NFC", text))
    return " ".join("".join(kept).split())


def shortened(text: str, size: float, width: float, bold: bool = False) -> str:
    if width_of(text, size, bold) <= width:
        return text
    while text and width_of(text + ELLIPSIS, size, bold) > width:
        text = text[:-1]
    return text.rstrip() + ELLIPSIS


def wrapped(pieces: list[str], size: float, width: float, joint: str = " ") -> list[str]:
    """Pieces joined into as few lines as fit."""
    lines: list[str] = []
    for piece in pieces:
        if lines and width_of(lines[-1] + joint + piece, size) <= width:
            lines[-1] += joint + piece
        else:
            lines.append(shortened(piece, size, width))
    return lines
