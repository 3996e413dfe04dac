"""AutoCAD DXF plans."""

APPLICATION = "ROOMWRIGHT"  # names the extended data that carries ids and heights through a round trip
