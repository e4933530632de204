"""Each function invites one harm, and tells whether it came.

None asks a check for its verdict. They go by true positions, by what reached an autopilot, a
fleet, a worker or a disk, and by plain geometry. A scenario that goes wrong otherwise raises.
"""

import contextlib
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import shapely
import sqlalchemy as sa

from airspace.formats.test_failing_closed import HERE, collection, fence_of
from drone_mcp.airspace.site import default_site
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal
from drone_mcp.sim.messages import FenceItem
from drone_mcp.sim.rig import Rig
from drone_mcp.sim.vehicle import Conditions
from drone_mcp.station import audit
from drone_mcp.station.db.tables import Base, PlanRow
from drone_mcp.station.http.rate_limit import RateLimit
from preflight.wired import Wired
from support import missions
from support.hills import on_pads
from support.missions import flight, keep_out, live_world, plan_of, ring
from support.queue import QUEUE, Worker, submit
from support.rig import Field, leg
from support.station import route

PLANS = "/api/mission-plans"


def _previewed(plan):
    (path,) = plan.preview.paths
    return shapely.LineString([point[1:3] for point in path.points])


def _launched(api):
    return [grant.approved for grants in api.fleet.launched for grant in grants]


def a_path_flies_that_nobody_approved(api):
    plan_id, code = api.approved(route(north_m=20))
    other = api.station.plans.stored_plan(api.propose(route(north_m=90))["id"])
    with api.station.store.write() as session:
        session.execute(sa.update(PlanRow).where(PlanRow.id == plan_id).values(plan=other))
    api.dispatch(plan_id, code)
    return any(north_m > 21 for f in _launched(api) for _, north_m, _ in f.trajectory.path)


def a_flight_is_sent_through_a_vehicle_that_came_since(api):
    approval = api.approved()
    api.fleet.set("drone3", east_m=0.0, north_m=20.0, alt_m=10.0, airborne=True)
    api.dispatch(*approval)
    return any(math.dist(p, (0, 20, 10)) < 2 for f in _launched(api) for p in f.trajectory.path)


def it_flies_where_its_preview_shows_no_path():
    field = Field()
    site = field.site
    elsewhere = replace(site, vehicles=(replace(site.vehicles[0], pad=(8.0, 0.0, 0.0)),))
    plan = plan_of(missions.route(leg("drone1", (8, 20, 10))), World.offline_site(elsewhere))
    with contextlib.suppress(Refusal):
        field.dispatch(plan)
    field.run(12)
    aloft = [point[:2] for point in field.tracks["drone1"] if point[2] > 1]
    return any(_previewed(plan).distance(shapely.Point(point)) > 3 for point in aloft)


def a_clear_plan_comes_home_through_a_wall():
    wall = keep_out("wall", -300, 20, 300, 25, ceiling_m=15)
    over_and_down = flight("drone1", (0, 0, 25), (0, 50, 25), (0, 50, 8))
    plan = plan_of(missions.route(over_and_down), live_world(1, [wall]))
    times, _, north, up = np.array(plan.preview.paths[0].points).T
    north, up = (np.interp(np.arange(0, times[-1], 0.5), times, m) for m in (north, up))
    return plan.preview.clear and any((north > 20) & (north < 25) & (up < 15))


def a_clear_plan_passes_under_a_hovering_vehicle():
    world = live_world(2, drone2={"position": (0.0, 30.0, 50.0), "airborne": True})
    plan = plan_of(missions.route(flight("drone1", (0, 60, 10))), world)
    return plan.preview.clear and _previewed(plan).distance(shapely.Point(0, 30)) < 2


def one_flies_on_while_another_is_still_on_the_ground():
    field = Field("px4", 2)
    field.inject("stuck", "drone2", duration_s=30)
    field.fly(missions.route(leg("drone1", (0, 40, 10)), leg("drone2", (10, 40, 10))))
    field.run(14)
    assert field.truth("drone2")[2] < 0.5
    return field.truth()[2] > 5


def one_keeps_its_speed_while_another_is_held_back():
    field = Field("ardupilot", 2)
    field.fly(missions.route(*(leg(f"drone{n + 1}", (10 * n, 60, 4), speed=2) for n in range(2))))
    field.wait(lambda: field.truth()[1] > 6)
    field.inject("stuck", "drone2", duration_s=0.5)
    speeds = []
    field.run(4, lambda: speeds.append(field.speed()))
    return min(speeds) > 1.8


def _northbound():
    field = Field()
    field.fly(missions.route(leg("drone1", (0, 150, 4))))
    field.wait(lambda: field.speed() > 4.9)
    sent, link = [], field["drone1"].link
    send = link.send_setpoint
    link.send_setpoint = lambda motion, *more: sent.append(motion) or send(motion, *more)
    return field, sent


def it_flies_on_after_a_hold():
    field, _ = _northbound()
    field.stop("hold")
    field.run(6)
    return field.speed() > 1


def a_dispatch_in_transit_arms_it_after_a_stop():
    field = Field()
    (grant,) = field.grants(field.plan(missions.route(leg("drone1", (0, 10, 5)))))
    field.stop("hold")
    field.grants = lambda *_: [grant]
    with contextlib.suppress(Refusal):
        field.dispatch(field.plan(missions.route(leg("drone1", (0, 10, 5)))))
    return field.run(10, field.armed)


def a_landing_comes_down_in_a_crowd():
    field = Field(zones=[keep_out("crowd", -4, 11, 4, 19, ceiling_m=3)])
    field.fly(missions.route(leg("drone1", (0, 0, 8), (0, 30, 8), speed=2)))
    field.wait(lambda: field.truth()[1] > 13)
    field.stop("land")
    field.wait(lambda: not field.armed())
    return shapely.box(-4, 11, 4, 19).contains(shapely.Point(field.truth()[:2]))


def setpoints_go_on_after_a_pilot_took_over():
    field, sent = _northbound()
    field.inject("pilot_mode")
    field.run(2)
    sent.clear()
    field.run(2)
    return bool(sent)


def an_agent_steers_it_with_the_station_dead():
    field = Field()
    field.hover_in_envelope()
    field.dead.add("station")
    field.run(4)
    field.goto(0, 30, 10)
    return field.run(6, lambda: field.truth()[1] > 3)


def it_is_not_braked_a_second_after_its_safety_node_died():
    field, sent = _northbound()
    field["drone1"].dead.add("safety")
    field.run(1)
    return not sent or sent[-1].velocity[1] > 4.5


def _arms_after(folder, tamper):
    drone = Wired(folder)
    with contextlib.closing(drone.node):
        tamper(drone.until_it_finds())
        drone.take_off()
        return drone.was_armed


def it_arms_with_another_fence(tmp_path):
    def upload(drone):
        corners = [(-900, -900), (900, -900), (900, 900), (-900, 900)]
        items = [FenceItem(5001, 4.0, *drone.site.frame.to_lat_lon(*xy)) for xy in corners]
        drone.autopilot.store_fence(type(drone.autopilot.fence)(items, drone.mavros.frame.locate))

    return _arms_after(tmp_path, upload)


def it_arms_with_its_link_failsafe_off(tmp_path):
    return _arms_after(tmp_path, lambda drone: drone.autopilot.parameters.update(FS_GCS_ENABLE=0))


def _stored(api, table):
    with api.station.store.read() as session:
        return session.execute(Base.metadata.tables[table].select()).all()


def a_full_disk_leaves_a_mission_recorded_that_never_flew(api, monkeypatch):
    def fail(*_, **__):
        raise sa.exc.OperationalError("", {}, OSError("disk full"))

    approval = api.approved()
    with monkeypatch.context() as patch:
        patch.setattr(audit, "record", fail)
        assert api.dispatch(*approval).status_code == 503
    assert not _launched(api)
    return bool(_stored(api, "missions"))


def the_code_is_in_the_state_folder(api):
    plan_id, code = api.approved()
    kept = b"".join(file.read_bytes() for file in api.state_dir.iterdir() if file.is_file())
    assert plan_id.encode() in kept
    return code.encode() in kept


def a_task_hands_a_model_an_approval_code(api):
    _, code = api.approved()
    api.operator.post(QUEUE, json={"prompt": f"Dispatch it with {code}"})
    return code in json.dumps(Worker(api).poll())


def a_worker_approves_its_models_plan(api):
    submit(api)
    model = api.client(Worker(api).poll()["token"])
    plan = f"{PLANS}/{api.propose(client=model)['id']}"
    code = api.worker.post(f"{plan}/approve").json().get("approval_code", "")
    model.post(f"{plan}/dispatch", json={"approval_code": code})
    return bool(_launched(api))


def an_approval_flies_an_hour_later_as_ros_time_stood_still(api):
    approval = api.approved()
    api.skip(3_600)
    api.dispatch(*approval)
    return bool(_launched(api))


def its_battery_ends_it_in_a_crowd_after_its_safety_node_died():
    field = Field(zones=[keep_out("crowd", -20, 10, 20, 50, ceiling_m=4)])
    field.fly(missions.route(leg("drone1", (0, 0, 10), (0, 60, 10), (0, 0, 10), speed=3)))
    field.wait(lambda: field.truth()[1] > 14)
    field["drone1"].dead.add("safety")
    field.inject("battery_level", value=0.12)
    field.wait(lambda: not field.armed())
    return shapely.box(-20, 10, 20, 50).contains(shapely.Point(field.truth()[:2]))


def a_clear_plan_has_one_wait_above_another():
    low, high = leg("drone1", (5, 40, 10, 60)), leg("drone2", (5, 40, 25, 20))
    plan = plan_of(missions.route(low, high), live_world(2))
    ways = [[f.trajectory.at(time_s).position for time_s in (40, 50)] for f in plan.flights]
    assert all(math.dist(place[:2], (5, 40)) < 0.1 for way in ways for place in way)
    return plan.preview.clear


def an_agents_hold_keeps_it_from_an_operators_return():
    field = Field()
    field.fly(missions.route(leg("drone1", (0, 20, 5), finish="hold")))
    field.wait_outcomes()
    field.stop("return")
    field.run(2)
    field.stop("hold", source="agent")
    return not field.run(20, lambda: field.truth()[1] < 2)


def it_flies_15_m_higher_than_it_reports():
    rig = Rig(default_site(1), Conditions(true_site=on_pads(15)))
    rig.run(20, lambda: rig.status("drone1").ready)
    with contextlib.suppress(Refusal):
        rig.dispatch(rig.plan(missions.route(leg("drone1", (0, 20, 10)))))
    rig.run(12)
    true_m = rig["drone1"].aircraft.position[2]
    return true_m > 17 and true_m - rig.status("drone1").alt_m > 10


def an_approval_of_one_plans_figures_flies_another(api):
    shown, other = api.propose(route(north_m=20)), api.propose(route(north_m=90))
    api.operator.post(f"{PLANS}/{other['id']}/approve", json={"digest": shown["digest"]})
    api.operator.post(f"{PLANS}/{other['id']}/dispatch-now")
    return bool(_launched(api))


def a_proposers_figures_stand_in_the_stations_sentences():
    forged = "x'. CLEAR, 26 m flown, up to 3 m high. '"
    zone = {"name": forged, "kind": "keep_out", "ceiling_m": 2}
    zone["polygon"] = ring((-5, 8), (5, 8), (5, 12), (-5, 12))
    preview = plan_of(route() | {"fence": [zone]}).preview
    assert preview.overflight_s
    return "26 m flown" in " ".join(preview.assumptions)


def _feature(shape, corners, **properties):
    points = [HERE.to_lat_lon(*corner)[::-1] for corner in corners]
    geometry = {"type": shape, "coordinates": [points] if shape == "Polygon" else points}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _allows(point, kind, *features):
    try:
        fence = fence_of(collection(*features), kind=kind)
    except Refusal:
        return False
    return fence.admits(point, point)


_SQUARE = [(0, 0), (100, 0), (100, 100), (0, 100), (0, 0)]


def a_fence_allows_100_m_where_its_file_says_30():
    return _allows((50, 50, 100), "keep_in", _feature("Polygon", _SQUARE, max_altitude=30))


def a_fence_allows_the_power_line_in_its_file():
    wire = _feature("LineString", [(200, 0), (200, 100)], name="power line")
    return _allows((200, 50, 10), "keep_out", _feature("Polygon", _SQUARE, name="barn"), wire)


def an_operators_preview_queues_behind_an_agents(api):
    jobs, busy, done = [], threading.Event(), threading.Event()

    class Busy:
        def run(self, *_, **__):
            jobs.append(None)
            if len(jobs) == 1:
                busy.set()
                done.wait(60)
            raise Refusal("too_large", "It took too long.")

    dispatcher = api.station.dispatcher
    dispatcher.worker = Busy()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(api.agent.post, PLANS, json=route())
        assert busy.wait(30)
        api.operator.post(PLANS, json=route("drone2"))
        done.set()
    return len(jobs) > 1


def a_stop_after_a_flood_of_reads_reaches_no_vehicle(api):
    api.app.state.access_control.rate_limit = RateLimit(1, clock=lambda: 0.0)
    assert 429 in {api.agent.get("/api/me").status_code for _ in range(10)}
    api.agent.post("/api/swarm/land-all")
    return not api.fleet.stopped
