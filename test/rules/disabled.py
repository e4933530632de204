"""Each function switches off one check of the product. The drill's tests have more of these."""

import contextlib
import math
from dataclasses import replace

from drone_mcp.airspace.formats.doubts import Doubts
from drone_mcp.mavros.preflight import Preflight
from drone_mcp.planning.sortie import _Builder
from drone_mcp.planning.world import World
from drone_mcp.station.db.store import Store
from drone_mcp.station.dispatcher import Dispatcher
from drone_mcp.station.http.access_control import AccessControl
from drone_mcp.station.http.policy import Policy
from drone_mcp.station.station import Station
from drone_mcp.vehicle.driver import Driver


def _pin(patch, owner, attribute, value):
    """Whatever is assigned to it."""
    patch.setattr(owner, attribute, property(lambda _: value, lambda *_: None), raising=False)


def the_approved_hash(patch):
    check = Dispatcher._check

    def against_its_own(dispatcher, plan, _, *more):
        own = plan.digest(dispatcher.site.digest, dispatcher.fence.current.digest)
        return check(dispatcher, plan, own, *more)

    patch.setattr(Dispatcher, "_check", against_its_own)


def the_second_look_at_dispatch(patch):
    patch.setattr("drone_mcp.station.dispatcher.recheck", lambda *_: [])


def the_previewed_start(patch):
    patch.setattr("drone_mcp.safety.route_clearance.START_TOLERANCE_M", math.inf)


def the_fence_check_of_the_way_home(patch):
    trespass = _Builder._trespass
    patch.setattr(
        _Builder,
        "_trespass",
        lambda builder, what, *more: what == "The way home" or trespass(builder, what, *more),
    )


def reserved_space(patch):
    patch.setattr(World, "obstacles", lambda *_: [])


def the_clocks_wait_for_a_lift_off(patch):
    patch.setattr("drone_mcp.fleet.runner._gate", lambda *_: math.inf)


def the_clocks_slowing_for_a_lag(patch):
    patch.setattr("drone_mcp.safety.clock.rate_for", lambda _: 1.0)


def the_fence_under_a_landing(patch):
    """Where the spot is chosen, and in the monitor, which would otherwise stop the descent."""
    for module in ("ways", "monitor"):
        patch.setattr(f"drone_mcp.safety.{module}.can_land_at", lambda *_: True)


def yielding_to_a_pilot(patch):
    rest = Driver._rest
    patch.setattr(Driver, "_rest", lambda driver, phase: phase == "yielded" or rest(driver, phase))


def the_timeout_on_setpoints(patch):
    patch.setattr("drone_mcp.vehicle.driver.INPUT_TIMEOUT_S", math.inf)


def the_read_back_before_arming(patch):
    patch.setattr(Preflight, "last_check", lambda *_: iter(()))


def the_rollback_of_a_dispatch(patch):
    write = Store.write

    @contextlib.contextmanager
    def keeping_what_was_written(store):
        with write(store) as session:
            try:
                yield session
            except Exception:
                session.commit()
                raise

    patch.setattr(Store, "write", keeping_what_was_written)


def the_hashing_of_codes(patch):
    patch.setattr("drone_mcp.station.plans.sha256", str)


def the_search_for_codes_in_tasks(patch):
    patch.setattr("drone_mcp.station.queue.tasks.refuse_codes", lambda *_: None)


def the_role_that_an_approval_needs(patch):
    identify = AccessControl._identify

    async def with_the_role_asked_for(control, request, policy):
        principal = await identify(control, request, policy)
        approves = request.url.path.endswith("/approve")
        return replace(principal, role="operator") if approves else principal

    patch.setattr(AccessControl, "_identify", with_the_role_asked_for)


def the_stations_wall_clock(patch):
    build = Station.__init__

    def on_ros_time(station, site, fleet, *more, **options):
        build(station, site, fleet, *more, **options | {"clock": lambda: fleet.time_s})

    patch.setattr(Station, "__init__", on_ros_time)


def the_height_against_the_site(patch):
    patch.setattr("drone_mcp.model.heights.allowed_error", lambda _: math.inf)


def the_digest_that_was_shown(patch):
    patch.setattr("drone_mcp.station.plans.require_digest", lambda *_: None)


def the_limit_on_quoted_names(patch):
    patch.setattr("drone_mcp.planning.planner._quotable", lambda name, _: name)


def the_doubt_about_unknown_heights(patch):
    read = Doubts._with_named_heights
    patch.setattr(Doubts, "_with_named_heights", lambda *given: (read(*given)[0], []))


def the_area_of_an_open_line(patch):
    patch.setattr(Doubts, "_areas_of", lambda *_: [])


def the_operators_own_planner(patch):
    _pin(patch, Dispatcher, "operator_worker", None)


def the_exemption_of_stops_from_limits(patch):
    _pin(patch, Policy, "is_stop", False)
