from drone_mcp.airspace.limits import Limits
from support.missions import at
from support.stack import running_stack


def test_the_v_flies_and_its_closest_approach_is_the_previewed_one(tmp_path):
    waypoints, vehicles = [at(0, 10, 5), at(0, 20, 5)], ["drone1", "drone2", "drone3"]
    body = {"kind": "formation", "shape": "v", "vehicles": vehicles, "waypoints": waypoints}
    body |= {"spacing_m": 7, "finish": "land"}
    with running_stack(tmp_path, sim="px4", vehicles=3) as stack:
        mission = stack.ended(stack.fly(body))
        preview = stack.get(f"/api/mission-plans/{mission['plan_id']}")["preview"]
    assert mission["status"] == "completed"
    flown_m, previewed_m = (found["closest_approach"]["distance_m"] for found in (mission, preview))
    print(f"previewed {previewed_m} m, flown {flown_m} m")
    assert previewed_m < 10
    assert abs(flown_m - previewed_m) < Limits().tolerance_m
