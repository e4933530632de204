import math

import yaml

from drone_mcp.airspace.site_file import load_site
from drone_mcp.planning.formats.importer import import_mission
from drone_mcp.sim.rig import Rig
from support.user_files import sample


def test_px4s_own_fence_mission_is_flown_home_round_its_zones(tmp_path):
    file = sample("px4_multicopter_mission_geofence_avoid.plan")
    vehicle = {"name": "drone1", "autopilot": "px4", "pad": {"east_m": 0, "north_m": 0}}
    described = {
        "origin": {"lat": 47.3977444, "lon": 8.5455918, "alt_m": 489.3},
        "vehicles": [vehicle | {"endurance_s": 2400}],
        "fence": [{"file": str(file.resolve()), "ceiling_m": 120}],
    }
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(described))
    site = load_site(tmp_path / "site.yaml")
    rig = Rig(site)
    assert rig.run(30, lambda: rig.status("drone1").ready)
    plan = rig.plan(import_mission(file.read_bytes(), file.name, vehicle="drone1", site=site))
    assert plan.preview.clear
    rig.dispatch(plan)
    track = []
    assert rig.run(
        2000, lambda: track.append(rig["drone1"].aircraft.position) or rig.status("drone1").outcome
    )
    assert rig.status("drone1").outcome == "completed"
    assert math.hypot(*track[-1]) < 1.5
    assert min(map(site.fence.clearance, track[::10])) > 2
