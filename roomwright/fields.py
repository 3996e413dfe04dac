"""Field types shared by relations, scenes and tool arguments."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from roomwright.geometry.lengths import parse_length

MOST_EXTENT = 1000.0
ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _metres(value: object) -> object:
    return parse_length(value) if isinstance(value, str) else _number(value)


def _id(value: str) -> str:
    if not ID.fullmatch(value):
        raise ValueError(f"{value[:70]!r} is not an id: use up to 64 letters, digits, _ and -")
    return value


Id = Annotated[str, AfterValidator(_id)]
Name = Annotated[str, Field(min_length=1, max_length=80)]
Text = Annotated[str, Field(max_length=200)]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7), BeforeValidator(_metres)]
Offset = Annotated[float, Field(ge=-MOST_EXTENT, le=MOST_EXTENT), BeforeValidator(_metres)]
Length = Annotated[float, Field(ge=0, le=MOST_EXTENT), BeforeValidator(_metres)]
Extent = Annotated[float, Field(ge=0.001, le=MOST_EXTENT), BeforeValidator(_metres)]
Degrees = Annotated[float, Field(ge=-3600, le=3600), BeforeValidator(_number)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Size = Annotated[list[Extent], Field(min_length=3, max_length=3)]
