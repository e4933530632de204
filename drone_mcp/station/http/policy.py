"""What a route declares about itself. Access control enforces it, and OpenAPI shows it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from drone_mcp.api.principal import Role

RouteClass = Literal["read", "plan", "approval", "gated-write", "write", "safety-write"]
PUBLIC: tuple[Role, ...] = ()  # needs no credential
OPERATORS: tuple[Role, ...] = ("operator",)
PLANNERS: tuple[Role, ...] = ("agent", "operator")


@dataclass(frozen=True)
class Policy:
    route_class: RouteClass
    roles: tuple[Role, ...]
    honours_key: bool
    secret_fields: tuple[str, ...]  # left out of a replayed answer

    @property
    def is_stop(self) -> bool:
        return self.route_class == "safety-write"

    def to_openapi(self) -> dict[str, Any]:
        return {f"x-{name.replace('_', '-')}": value for name, value in vars(self).items()}

    @classmethod
    def from_openapi(cls, extra: dict[str, Any]) -> Self:
        return cls(*(extra[f"x-{name.replace('_', '-')}"] for name in cls.__dataclass_fields__))
