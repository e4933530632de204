"""The campaign must be able to fail: with any one of these checks disabled, it does."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.drill.campaign import play
from drone_mcp.safety import stops, supervisor
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.free_clearance import FreeClearance
from drone_mcp.safety.supervisor import Supervisor

SEED = 1
# Every tenth run has the same fault.
STRIDE, MOST_RUNS = 10, 10


def pin(patch, owner, attribute, value):
    """Whatever is assigned to it."""
    patch.setattr(owner, attribute, property(value, lambda *_: None), raising=False)


def keep_out_zones(patch):
    build = Fence.__init__
    patch.setattr(
        Fence, "__init__", lambda f, zones=(): build(f, (z for z in zones if z.name != "mast"))
    )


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
        lambda command_filter, source, _, **more: free(command_filter, source, "", **more),
    )


def source(patch):
    free = CommandFilter._free

    def as_its_source(command_filter, source, caller, **more):
        clearance = command_filter._supervisor.clearance
        return free(command_filter, clearance.source if clearance else source, caller, **more)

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
    patch.setattr(Supervisor, "stop", lambda supervisor, *_: supervisor.control.order("hold"))


def lease(patch):
    patch.setattr(supervisor, "LEASE_S", math.inf)


def lock_after_a_stop(patch):
    pin(patch, Supervisor, "fence_only_locked", lambda _: False)


def confirmation(patch):
    critical = CommandFilter._critical
    patch.setattr(
        CommandFilter,
        "_critical",
        lambda command_filter, *asked: critical(command_filter, *asked[:-1], True),
    )


def landing_column(patch):
    patch.setattr(stops, "_is_free", lambda *_: True)


# The search begins at a run that is known to show it, to save time.
@pytest.mark.parametrize(
    ("disable", "caught_as", "first"),
    [
        (keep_out_zones, "fence_breach", 7),
        (envelope_volume, "unapproved_movement", 12),
        (envelope_speed, "wrongly_accepted", 1),
        (envelope_time, "wrongly_accepted", 26),
        (epoch, "unapproved_movement", 13),
        (revocation, "unapproved_movement", 1),
        (lease, "unapproved_movement", 4),
        (lock_after_a_stop, "unapproved_movement", 3),
        (landing_column, "too_close", 16),
        (holder, "wrongly_accepted", 8),
        (source, "wrongly_accepted", 1),
        (confirmation, "wrongly_accepted", 1),
    ],
)
@pytest.mark.timeout(600)
def test_the_campaign_catches_a_disabled_check(monkeypatch, disable, caught_as, first):
    disable(monkeypatch)
    tallies = (play(SEED, number) for number in range(first, first + STRIDE * MOST_RUNS, STRIDE))
    caught = next((tally for tally in tallies if tally.count(caught_as)), None)
    assert caught
    assert not caught.passed
