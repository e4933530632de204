"""`drone-mcp agent`: a headless worker that runs a model on the station's tasks."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from drone_mcp.refusal import Refusal


def agent(
    config: Annotated[Path | None, typer.Option(help="The worker's YAML file.")] = None,
    name: Annotated[str | None, typer.Option(help="Replaces the name in the file.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Check the file and the providers, then exit.")
    ] = False,
    example: Annotated[bool, typer.Option("--example", help="Print an example file.")] = False,
) -> None:
    """Run a drone agent: take tasks from the station's queue and run a model on them."""
    if example:
        from drone_mcp.resources import config_file

        sys.stdout.write(config_file("drone-agent.example.yaml").read_text(encoding="utf-8"))
        return
    if config is None:
        raise Refusal(
            "bad_config",
            "A drone agent needs --config FILE.",
            "Start from `drone-mcp agent --example > agent.yaml`.",
        )
    import asyncio

    from drone_mcp.agent.config import load_config
    from drone_mcp.agent.main import run_agent

    asyncio.run(run_agent(load_config(config, name), check_only=check))
