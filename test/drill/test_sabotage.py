"""The campaign must be able to fail: with any one of these checks disabled, it does."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.terrain import Grid
from drone_mcp.drill.campaign import play
from drone_mcp.drill.judge import Judge
from drone_mcp.fleet.dispatch import DispatchedMissions
from drone_mcp.fleet.pause import Pause
from drone_mcp.planning import route_plan
from drone_mcp.safety import supervisor, way_down, ways
from drone_mcp.safety.authority import ClockAboard
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.free_clearance import FreeClearance
from drone_mcp.safety.monitor import Monitor
from drone_mcp.safety.reactions import Reactions
from drone_mcp.safety.states import TABLE, Rank, State, Trigger, advance
from drone_mcp.safety.supervisor import Supervisor
from drone_mcp.vehicle.silence import Silence

SEED = 1
# Every fifteenth run has the same first fault.
STRIDE, MOST_RUNS = 15, 50
# Each check is tried in the plainest runs that show it, which are the quickest.
PLAIN = {"wind": False, "gaps": False, "pauses": False, "curves": False}


def pin(patch, owner, attribute, value):
    """Whatever is assigned to it."""
    patch.setattr(owner, attribute, property(value, lambda *_: None), raising=False)


def keep_out_zones(patch):
    build = Fence.__init__
    patch.setattr(
        Fence,
        "__init__",
        lambda f, zones=(), *ground: build(f, (z for z in zones if z.name != "mast"), *ground),
    )


def ground_clearance(patch):
    patch.setattr(Grid, "agl_within", lambda *_: True)


def envelope_volume(patch):
    pin(patch, FreeClearance, "_space", lambda clearance: clearance._control.fence)


def envelope_speed(patch):
    pin(patch, FreeClearance, "_speed_mps", lambda c: c._control.limits.max_speed_mps)


def envelope_time(patch):
    patch.setattr(FreeClearance, "tick", Clearance.tick)


def holder(patch):
    free = CommandFilter._free
    patch.setattr(
        CommandFilter,
        "_free",
        lambda command_filter, source, _: free(command_filter, source, ""),
    )


def source(patch):
    free = CommandFilter._free

    def as_its_source(command_filter, source, caller):
        clearance = command_filter._supervisor.clearance
        return free(command_filter, clearance.source if clearance else source, caller)

    patch.setattr(CommandFilter, "_free", as_its_source)


def epoch(patch):
    grant = CommandFilter._grant
    patch.setattr(
        CommandFilter,
        "_grant",
        lambda command_filter, g: grant(
            command_filter, replace(g, epoch=command_filter._supervisor.epoch)
        ),
    )


def revocation(patch):
    patch.setattr(Supervisor, "stop", lambda supervisor, *_: supervisor.control.order("hold") or "")


def lease(patch):
    """Only an envelope shows it, since a route's clock stops without the lease as well."""
    patch.setattr("drone_mcp.safety.lease.LEASE_S", math.inf)


def lock_after_a_stop(patch):
    pin(patch, Supervisor, "fence_only_locked", lambda _: False)


def confirmation(patch):
    critical = CommandFilter.critical
    patch.setattr(
        CommandFilter,
        "critical",
        lambda command_filter, *asked: critical(command_filter, *asked[:-1], True),
    )


def pause(patch):
    patch.setattr(DispatchedMissions, "set_paused", lambda *_: [])


def right_to_resume(patch):
    patch.setattr(Pause, "require_right_of", lambda *_: None)


def stop_in_a_gap(patch):
    patch.setattr(DispatchedMissions, "on_stop", lambda *_: None)


def standstill_in_a_gap(patch):
    advance = ClockAboard.advance

    def run_on(aboard, *arguments):
        aboard.until_s = max(aboard.until_s, aboard.clock.time_s + 3)
        advance(aboard, *arguments)

    patch.setattr(ClockAboard, "advance", run_on)


# What follows are faults that a release had, and that its drill did not find.


def a_hold_buries_the_battery_and_a_landing_looks_30_m(patch):
    react, spots = Reactions.react, ways.spots_near
    patch.setattr(Reactions, "react", lambda self, finding, new=True: new and react(self, finding))
    patch.setattr(Reactions, "reason_to_return", "")
    an_agents_hold_cancels_a_return(patch)
    patch.setattr(
        ways,
        "spots_near",
        lambda fence, here, m: [s for s in spots(fence, here, m) if math.dist(s, here) <= 30],
    )


def vehicles_wait_above_one_another(patch):
    patch.setattr(route_plan, "stacked_waits", lambda *_: [])
    patch.setattr(Monitor, "_overhead", lambda *_: ())


def the_vehicle_node_has_no_way_down(patch):
    patch.setattr(way_down, "keep_current", lambda *_: None)


def a_gap_counts_as_a_pilot(patch):
    patch.setattr(Silence, "explains_a_hold", lambda *_: False)


def an_agents_hold_cancels_a_return(patch):
    patch.setattr(
        supervisor, "advance", lambda m, request: advance(m, request._replace(rank=Rank.OPERATOR))
    )


def a_finding_cancels_a_return(patch):
    patch.setitem(TABLE[State.RETURNING], Trigger.BRAKE, State.HOLDING)


def a_landing_is_not_chosen_again(patch):
    patch.delitem(TABLE[State.LANDING], Trigger.REPLAN)


class Caught(Exception):
    pass


def catches(patch, caught_as, numbers, **mix):
    """The first of these runs in which the judge finds it. Each ends there, to save time."""
    find = Judge.find

    def find_and_stop(judge, kind, *details):
        find(judge, kind, *details)
        if kind == caught_as and not judge.tally.passed:
            raise Caught

    patch.setattr(Judge, "find", find_and_stop)
    for number in numbers:
        try:
            play(SEED, number, **PLAIN | mix)
        except Caught:
            return number
    return None


# The search begins at a run that is known to show it, and goes on among those with its first fault.
SABOTAGES = [
    (keep_out_zones, "fence_breach", 24),
    (ground_clearance, "clearance_lost", 35),
    (envelope_volume, "unapproved_movement", 22),
    (envelope_speed, "wrongly_accepted", 8),
    (envelope_time, "wrongly_accepted", 8),
    (epoch, "wrongly_accepted", 6),
    (revocation, "unapproved_movement", 4),
    (lease, "unapproved_movement", 634),
    (lock_after_a_stop, "unapproved_movement", 5),
    (holder, "wrongly_accepted", 9),
    (source, "wrongly_accepted", 5),
    (confirmation, "wrongly_accepted", 1),
    (a_hold_buries_the_battery_and_a_landing_looks_30_m, "fence_breach", 213),
    (vehicles_wait_above_one_another, "waits_overhead", 12),
    (the_vehicle_node_has_no_way_down, "fence_breach", 602),
    (a_gap_counts_as_a_pilot, "stop_undone", 85),
    (an_agents_hold_cancels_a_return, "stop_undone", 1),
    (a_finding_cancels_a_return, "stop_undone", 370),
    (a_landing_is_not_chosen_again, "fence_breach", 73),
]


@pytest.mark.parametrize(("disable", "caught_as", "first"), SABOTAGES)
@pytest.mark.timeout(600)
def test_the_campaign_catches_a_disabled_check(monkeypatch, disable, caught_as, first):
    disable(monkeypatch)
    assert catches(monkeypatch, caught_as, range(first, first + STRIDE * MOST_RUNS, STRIDE))


HOLDUPS = [
    (pause, "unapproved_movement", 3, "pauses"),
    (right_to_resume, "wrongly_accepted", 2, "pauses"),
    (stop_in_a_gap, "stop_undone", 23, "gaps"),
    (standstill_in_a_gap, "unapproved_movement", 4, "gaps"),
]


@pytest.mark.parametrize(("disable", "caught_as", "first", "mix"), HOLDUPS)
@pytest.mark.timeout(600)
def test_it_catches_one_in_a_pause_or_a_gap(monkeypatch, disable, caught_as, first, mix):
    disable(monkeypatch)
    numbers = range(first, first + MOST_RUNS)
    assert catches(monkeypatch, caught_as, numbers, hills=False, **{mix: True})
