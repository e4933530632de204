"""Turns the configuration into providers, and chooses one for an assignment."""

from collections.abc import Callable, Sequence

from drone_mcp.agent.config import ProviderConfig
from drone_mcp.agent.providers.claude import Claude
from drone_mcp.agent.providers.codex import Codex
from drone_mcp.agent.providers.gemini import Gemini
from drone_mcp.agent.providers.openai_compatible import OpenAICompatible
from drone_mcp.agent.providers.provider import Provider

TYPES: dict[str, Callable[[ProviderConfig], Provider]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "openai": OpenAICompatible,
}


def build_provider(config: ProviderConfig) -> Provider:
    return TYPES[config.type](config)


def choose(
    providers: Sequence[Provider], name: str | None, model: str | None
) -> tuple[Provider, str]:
    """The preferred provider, else one that has the preferred model, else the first."""
    provider = max(
        providers, key=lambda each: (each.config.name == name, model in each.config.models)
    )
    return provider, model if model and model in provider.config.models else provider.default_model
