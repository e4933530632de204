import io

import numpy as np
import pytest
from PIL import Image

from drone_mcp.planning.picture import plan_map
from drone_mcp.planning.world import World
from support.missions import flight, keep_out, live_world, plan_of, ring, route

RED, BLUE, GREEN = (0xD1, 0x24, 0x2F), (0x00, 0x72, 0xB2), (0x2E, 0x7D, 0x32)


def pixels(png, colour):
    """How many of the ground plan's pixels have this colour."""
    ground = np.array(Image.open(io.BytesIO(png)).convert("RGB"))[75:655, 75:700]
    return int((ground == colour).all(axis=2).sum())


def test_only_a_conflicted_plan_has_red_on_its_map():
    world = live_world()

    def drawn(delay_s):
        body = route(flight("drone1", (10, 30, 10)), flight("drone2", (0, 30, 10), delay_s=delay_s))
        return plan_map(plan_of(body).preview, world.fence, {"drone1": (0, 0, 0)})

    clear, conflicted = drawn(8), drawn(0)
    assert pixels(clear, BLUE) > 100
    assert pixels(clear, RED) == 0 < pixels(conflicted, RED)


def test_flown_tracks_and_the_fence_are_drawn():
    world = live_world()
    preview = plan_of(route(flight("drone1", (0, 100, 10)))).preview
    png = plan_map(preview, world.fence, tracks={"drone1": [(-190, 0, 9), (190, 190, 9)], "x": []})
    assert pixels(png, GREEN) > 500
    assert pixels(png, BLUE) > 100


@pytest.mark.filterwarnings("error")
def test_an_envelope_is_drawn_and_names_stay_text():
    name = r"_$\nonsense{$ 畑"
    world = World.offline(fence=live_world(zones=[keep_out(name, 5, 5, 9, 9)]).fence)
    area = ring((-30, -10), (30, -10), (30, 60))
    body = {"kind": "envelope", "vehicle": name, "area": area, "ceiling_m": 20, "duration_s": 60}
    reserved = live_world().obstacles([])
    png = plan_map(plan_of(body, world).preview, world.fence, title=name, reserved=reserved)
    assert pixels(png, BLUE) > 500
