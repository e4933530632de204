"""The base of everything that a tool returns."""

from typing import Any

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer


def _never_null(schema: dict[str, Any]) -> None:
    """Clients check every answer against this, and a choice of types is slow to check."""
    for field in schema["properties"].values():
        field.pop("title", None)
        kinds = [kind for kind in field.get("anyOf", ()) if kind != {"type": "null"}]
        if len(kinds) == 1:
            field.update(kinds[0])
            del field["anyOf"]
            field.pop("default", None)


class Answer(BaseModel):
    """A field with nothing to say is left out, which spares a model's context."""

    model_config = ConfigDict(json_schema_extra=_never_null)

    @model_serializer(mode="wrap")
    def _without_nulls(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}


def tenths(number: float) -> float:
    return round(number, 1) + 0.0  # never -0.0
