"""The base of everything that a tool returns."""

from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer


class Answer(BaseModel):
    """A field with nothing to say is left out, which spares a model's context."""

    @model_serializer(mode="wrap")
    def _without_nulls(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}


def tenths(number: float) -> float:
    return round(number, 1) + 0.0  # never -0.0
