"""From any mission with flights to the itineraries of its route."""

from drone_mcp.planning.itinerary import Itinerary, itineraries_of
from drone_mcp.planning.mission import Formation, Orbit, Route, Survey
from drone_mcp.planning.patterns.crew import Crew
from drone_mcp.planning.patterns.formation import compile_formation
from drone_mcp.planning.patterns.orbit import compile_orbit
from drone_mcp.planning.patterns.survey import compile_survey
from drone_mcp.planning.world import World


def compile_mission(
    mission: Route | Survey | Orbit | Formation, world: World
) -> tuple[list[Itinerary], list[str]]:
    """The itineraries, and what the approver should know about them."""
    if isinstance(mission, Route):
        return itineraries_of(mission, world), list(mission.notes)
    crew = Crew(mission, world)
    if isinstance(mission, Survey):
        itineraries, notes = compile_survey(mission, crew)
    elif isinstance(mission, Orbit):
        itineraries, notes = compile_orbit(mission, crew)
    else:
        itineraries, notes = compile_formation(mission, crew)
    return itineraries, [*notes, *mission.notes]
