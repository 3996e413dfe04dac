"""Each format: its suffixes, and the modules that write and read it. Those load only when they are used."""

from pathlib import Path
from typing import Literal, NamedTuple

Written = Literal["json", "svg", "pdf", "html", "dxf", "csv", "glb", "sh3d", "mjcf", "usd"]
Read = Literal["json", "dxf", "sh3d", "roomplan", "csv", "walls"]


class Format(NamedTuple):
    """Modules are named within `roomwright.formats`. The drawings come from `render`, and json needs the store."""

    suffixes: tuple[str, ...]
    writer: str | None = None
    reader: str | None = None
    most_megabytes: int = 0
    has_map: bool = False


FORMATS: dict[str, Format] = {
    "json": Format((".json",), most_megabytes=250),
    "svg": Format((".svg",)),
    "pdf": Format((".pdf",)),
    "html": Format((".html", ".htm")),
    "dxf": Format((".dxf",), "dxf.writing", "dxf.reading", 30),
    "csv": Format((".csv", ".tsv"), "furniture_csv", "furniture_csv", 5),
    "glb": Format((".glb",), "glb"),
    "sh3d": Format((".sh3d",), "sh3d.writing", "sh3d.reading", 250),
    "mjcf": Format((".xml", ".mjcf"), "mjcf", has_map=True),
    "usd": Format((".usda", ".usd"), "usd", has_map=True),
    "roomplan": Format((".json",), reader="roomplan", most_megabytes=250),
    "walls": Format((".txt",), reader="typed_walls", most_megabytes=1),
}


def format_of(path: str | Path, among: tuple[str, ...]) -> str | None:
    return next((name for name in among if Path(path).suffix.lower() in FORMATS[name].suffixes), None)
