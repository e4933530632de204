"""From any mission with flights to the itineraries of its route."""

from drone_mcp.planning.itinerary import Itinerary, itineraries_of
from drone_mcp.planning.mission import Flown, Orbit, Route, Survey
from drone_mcp.planning.patterns.crew import Crew
from drone_mcp.planning.patterns.formation import compile_formation
from drone_mcp.planning.patterns.orbit import compile_orbit
from drone_mcp.planning.patterns.survey import compile_survey
from drone_mcp.planning.world import World


def compile_mission(mission: Flown, world: World) -> tuple[list[Itinerary], list[str]]:
    """The itineraries, and what the approver should know about them."""
    if isinstance(mission, Route):
        return itineraries_of(mission, world), []
    crew = Crew(mission, world)
    if isinstance(mission, Survey):
        return compile_survey(mission, crew)
    if isinstance(mission, Orbit):
        return compile_orbit(mission, crew)
    return compile_formation(mission, crew)
