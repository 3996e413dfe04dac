"""Text on its way into and out of files."""

import json
import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roomwright.errors import Refusal

UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that XML and DXF can hold."""
    return UNPRINTABLE.sub(" ", text)


def numbers(values: ArrayLike, digits: int = 6) -> str:
    flat = np.asarray(values).ravel()
    return " ".join(map(str, (flat if flat.dtype.kind == "i" else flat.round(digits) + 0).tolist()))


def decoded(data: bytes) -> str:
    from charset_normalizer import from_bytes

    if (match := from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()) is None:
        raise Refusal("The file is not text. Save it as UTF-8.")
    return unicodedata.normalize("NFC", str(match))


def parsed_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        place = f" (line {error.lineno}, column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        raise Refusal(f"The file is not complete JSON{place}.") from None
