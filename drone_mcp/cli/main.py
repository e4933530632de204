"""The entry point: one table of commands, and one way to report a refusal."""

import importlib
import sys

import typer

from drone_mcp.refusal import Refusal

# Each name maps to a command function or a typer.Typer. Only the one asked for is imported.
_BY_HEADING = {
    "Start": {
        "up": "up:up",
        "demo": "demo:demo",
        "mcp": "mcp:mcp",
    },
    "Check before flying": {
        "check": "check:check",
        "fence": "fence:fence",
        "doctor": "doctor:doctor",
        "drill": "drill:drill",
    },
    "Plan and fly": {
        "plan": "plan:plan",
        "approve": "approve:approve",
        "reject": "approve:reject",
        "status": "status:status",
        "resume": "mission:resume",
        "remainder": "mission:remainder",
        "set-wind": "wind:set_wind",
        "set-fence": "live_fence:set_fence",
    },
    "Stop": {
        "land-all": "stop:land_all",
        "hold": "stop:hold",
        "land": "stop:land",
        "return": "stop:return_home",
        "pause": "stop:pause",
        "abort": "stop:abort",
        "critical": "critical:critical",
        "move-inside": "critical:move_inside",
    },
    "Records": {
        "missions": "mission:missions",
        "logbook": "logbook:logbook",
        "export": "logbook:export",
        "audit": "audit:audit",
        "photos": "photos:app",
    },
    "Access": {
        "sign-in": "token:sign_in",
        "token": "token:app",
    },
    "Drone agents": {
        "agent": "agent:agent",
        "task": "task:task",
    },
}
COMMANDS = {name: path for group in _BY_HEADING.values() for name, path in group.items()}


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def drone_mcp() -> None:
        """Let AI agents fly ArduPilot and PX4 drones, behind a person's approval."""

    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(importlib.import_module(f"drone_mcp.cli.{module}"), attribute)
        heading = next(heading for heading, group in _BY_HEADING.items() if name in group)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=heading)
        else:
            app.command(name, rich_help_panel=heading)(command)
    return app


def main() -> None:
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build_app(asked or list(COMMANDS))(prog_name="drone-mcp")
    except Refusal as refusal:
        sys.stderr.write(f"refused: {refusal.code}: {refusal}\n")
        sys.exit(2)


if __name__ == "__main__":
    main()
