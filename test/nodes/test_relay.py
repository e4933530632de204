"""What the ground tells a safety node on a machine of its own."""

from dataclasses import replace

import pytest

from drone_mcp.airspace.site import default_site
from drone_mcp.fleet.relay import FAR_PER_REPORT, RELAY_PERIOD_S, TrafficRelay
from drone_mcp.model.status import VehicleStatus
from drone_mcp.safety.traffic import LOST_S, Traffic


class Ground:
    """Vehicles hover in a row, 50 m apart."""

    def __init__(self, count):
        self.site = default_site(count, "px4")
        self.traffic, self.now_s = Traffic(self.site), 0.0
        self.relay = TrafficRelay(self.site, self.traffic)
        self.heard = {
            v.name: VehicleStatus(
                v.name, "run", east_m=50.0 * n, alt_m=10.0, located=True, link_age_s=0.0
            )
            for n, v in enumerate(self.site.vehicles)
        }
        self.run(1.0)

    def step(self):
        self.now_s += RELAY_PERIOD_S
        for status in self.heard.values():
            self.traffic.update(self.now_s, status)
        return self.relay.reports(self.now_s, self.heard)

    def run(self, duration_s):
        return [self.step() for _ in range(round(duration_s / RELAY_PERIOD_S))]


def names(report):
    return {status.id for status in report}


@pytest.mark.parametrize("count", [20, 80])
def test_a_report_does_not_grow_with_the_fleet(count):
    assert max(map(len, Ground(count).step().values())) == 2 + FAR_PER_REPORT


def test_neighbours_are_in_every_report_and_the_rest_come_in_turn():
    reports = [names(each["drone10"]) for each in Ground(20).run(1.0)]
    assert all({"drone9", "drone11"} <= report for report in reports)
    assert len(set().union(*reports)) == 19


@pytest.mark.parametrize("change", [{"claim_number": 1}, {"outcome": "aborted"}])
def test_news_of_a_far_vehicle_reaches_everyone_at_once(change):
    ground = Ground(40)
    news = ground.heard["drone40"] = replace(ground.heard["drone40"], **change)
    assert all(news in each["drone1"] for each in ground.run(0.6))


def test_a_far_vehicle_is_reported_lost_as_soon_as_it_is():
    ground = Ground(80)
    del ground.heard["drone80"]
    aboard = Traffic(ground.site)
    for reports in ground.run(LOST_S + 2 * RELAY_PERIOD_S):
        for status in reports["drone1"]:
            aboard.update(ground.now_s, status)
    lost = aboard.status("drone80", ground.now_s)
    assert aboard.lost_space(lost).blocks((3950, 0, 5), (3950, 0, 5), 1)
