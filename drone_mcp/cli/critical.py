"""An operator's commands for when something has gone wrong."""

from enum import StrEnum
from typing import Annotated

import typer

from drone_mcp.cli import connection
from drone_mcp.cli.connection import StateDir, Token, Url, connect, printable, segment


class Override(StrEnum):
    KILL = "kill"
    INTERRUPT_LANDING = "interrupt-landing"
    TAKE_CONTROL = "take-control"


_WARNINGS = {
    Override.KILL: "This stops the motors. In the air, the vehicle FALLS.",
    Override.INTERRUPT_LANDING: "This stops a landing, even one for a low battery, and hovers.",
    Override.TAKE_CONTROL: "This takes the vehicle from its pilot or its failsafe, and hovers.",
}


def critical(
    action: Override,
    vehicle: str,
    confirm: Annotated[bool, typer.Option("--confirm", help="Do not ask.")] = False,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
) -> None:
    """Stop the motors, interrupt a landing, or take control back from a pilot."""
    station = connect(url, token, state_dir)
    if not confirm:
        connection.confirm(f"{_WARNINGS[action]} Type the vehicle's name to go on:", [vehicle])
    body = {"action": action.name.lower(), "confirm": True}
    verdict = station.post(f"/api/vehicles/{segment(vehicle)}/critical", body)
    print(printable(f"{vehicle}: {action} accepted. {verdict['detail']}").strip())


def move_inside(
    vehicle: str,
    east_m: Annotated[float, typer.Option(help="The target, in metres east of the origin.")],
    north_m: Annotated[float, typer.Option(help="Metres north of the origin.")],
    alt_m: Annotated[float, typer.Option(help="Metres above the ground.")],
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
) -> None:
    """Fly a vehicle that is outside the fence slowly to a point inside it."""
    target = {"east_m": east_m, "north_m": north_m, "alt_m": alt_m}
    path = f"/api/vehicles/{segment(vehicle)}/move-inside"
    verdict = connect(url, token, state_dir).post(path, target)
    print(printable(f"{vehicle}: moving inside. {verdict['detail']}").strip())
