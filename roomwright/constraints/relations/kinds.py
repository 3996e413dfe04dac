"""The table of relation kinds, and the one flat record that clients see."""

from typing import Annotated, Any, get_args

from pydantic import Field, GetJsonSchemaHandler

from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.heights import Hanging, Mounted, On, Under
from roomwright.constraints.relations.patterns import Grid, Run, Seats
from roomwright.constraints.relations.placement import AgainstWall, At, Corner, Inside
from roomwright.constraints.relations.relative import Aligned, Angle, Around, Between, Distance, Facing, Gap, Side
from roomwright.constraints.relations.spaces import KeepClear, Path, Sees

Kind = (
    (AgainstWall | Corner | At | Inside)
    | (Side | Facing | Angle | Distance | Gap | Around | Aligned | Between)
    | (On | Under | Mounted | Hanging)
    | (Seats | Run | Grid)
    | (KeepClear | Path | Sees)
)
KINDS: dict[str, type[Relation]] = {
    name: kind for kind in get_args(Kind) for name in get_args(kind.model_fields["kind"].annotation)
}


class _Flat:
    """Hosts reject unions, so the schema is one record with every kind's fields."""

    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        fields: dict[str, dict[str, Any]] = {"kind": {}, "source": {"type": "string"}}
        for choice in handler(schema)["oneOf"]:
            for name, field in handler.resolve_ref_schema(choice)["properties"].items():
                field = field.get("anyOf", [field])[0]
                values = [*fields.get(name, {}).get("enum", []), *field.get("enum", [])]
                fields[name] = {key: field[key] for key in ("type", "items") if key in field}
                fields[name] |= {"enum": list(dict.fromkeys(values))} if values else {}
        fields["kind"]["enum"] = list(KINDS)
        return {"type": "object", "properties": fields, "required": ["kind"]}


AnyRelation = Annotated[Kind, Field(discriminator="kind"), _Flat]
