"""The answer to a stop says what the vehicle will really do (rule 16)."""

import math

from drone_mcp.safety.states import State
from drone_mcp.safety.supervisor import Supervisor


def what_it_will_do(supervisor: Supervisor, action: str, outranked_by: str) -> str:
    control, state = supervisor.control, supervisor.state
    if outranked_by:
        return f"It goes on {supervisor.activity}. {outranked_by}"
    if state is State.PARKED or action == "disarm":
        return "It is on the ground."
    if state is State.TOUCHDOWN:
        return "Its autopilot is landing it."
    if control.state.phase == "taking_off" and control.position[2] < 0.5:
        return "It is barely off the ground, so it lands again."
    if state is State.RETURNING:
        return "It brakes, then flies home by a checked route; while there is none it holds."
    if state is State.LANDING:
        aside_m = control.way_down.trajectory.length_m if control.way_down else 0.0
        where = f", about {aside_m:.0f} m away" if aside_m >= 1 else ""
        return f"It brakes, then lands on the nearest free spot{where}."
    below = control.vehicle_below()
    answer = "It brakes and hovers."
    if below or state is State.STEPPING_ASIDE:
        answer = f"It brakes, moves aside from above {below or 'what is below'}, and hovers."
    if math.isfinite(lands_in_s := supervisor.reactions.land_at_s - control.now_s):
        answer += f" As a loss lasts, it lands in {lands_in_s:.0f} s."
    return answer
