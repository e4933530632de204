"""The campaign must be able to fail: with any one of these checks disabled, it does."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.drill.campaign import play
from drone_mcp.safety import guard, stops
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.free_clearance import FreeClearance
from drone_mcp.safety.gate import Gate
from drone_mcp.safety.guard import Guard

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
    pin(patch, FreeClearance, "_space", lambda clearance: clearance._helm.fence)


def envelope_speed(patch):
    pin(patch, FreeClearance, "_speed_mps", lambda c: c._helm.limits.max_speed_mps)


def envelope_time(patch):
    patch.setattr(FreeClearance, "tick", Clearance.tick)


def holder(patch):
    free = Gate._free
    patch.setattr(Gate, "_free", lambda gate, source, _, **more: free(gate, source, "", **more))


def source(patch):
    free = Gate._free

    def as_its_source(gate, source, caller, **more):
        clearance = gate._guard.clearance
        return free(gate, clearance.source if clearance else source, caller, **more)

    patch.setattr(Gate, "_free", as_its_source)


def epoch(patch):
    grant = Gate._grant
    patch.setattr(Gate, "_grant", lambda gate, g: grant(gate, replace(g, epoch=gate._guard.epoch)))


def revocation(patch):
    patch.setattr(Guard, "stop", lambda guard, *_: guard.helm.order("hold"))


def lease(patch):
    patch.setattr(guard, "LEASE_S", math.inf)


def lock_after_a_stop(patch):
    pin(patch, Guard, "fence_only_locked", lambda _: False)


def confirmation(patch):
    critical = Gate._critical
    patch.setattr(Gate, "_critical", lambda gate, *asked: critical(gate, *asked[:-1], True))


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
