"""What the contract's tests do to get a vehicle into a state, and out of it."""

from mavros_msgs.msg import ExtendedState, Waypoint

from contract.rig import target

ON_GROUND, IN_AIR = ExtendedState.LANDED_STATE_ON_GROUND, ExtendedState.LANDED_STATE_IN_AIR
STREAMS_HZ = {24: 2.0, 30: 5.0, 32: 20.0, 33: 10.0, 147: 1.0, 242: 1.0, 245: 10.0}


def steered_mode(rig):
    return "OFFBOARD" if rig.px4 else "GUIDED"


def landing_mode(rig):
    return "AUTO.LAND" if rig.px4 else "LAND"


def request_streams(rig):
    for number, rate_hz in STREAMS_HZ.items():
        rig.until(lambda n=number, hz=rate_hz: _request(rig, n, hz), 60)


def _request(rig, number, rate_hz):
    return rig.call("set_message_interval", message_id=number, message_rate=rate_hz).success


def await_parameters(rig):
    """A set is refused until the whole download has ended."""
    name = "GF_ACTION" if rig.px4 else "FENCE_ACTION"
    for _ in range(120):
        if (value := rig.get(name)) is not None and rig.set(name, value).success:
            return
        rig.run(1)
    raise AssertionError("the parameters never arrived")


def await_readiness(rig):
    request_streams(rig)
    needed = ("local_position/pose", "home_position/home", "extended_state", "battery")
    rig.until(lambda: all(topic in rig.latest for topic in needed), 120)
    await_parameters(rig)


def enter(rig, mode):
    assert rig.call("set_mode", custom_mode=mode).mode_sent
    rig.until(lambda: rig.state.mode == mode)


def hold_at(rig, position):
    rig.stream = lambda _: target(position)


def arm(rig):
    if rig.px4:
        east, north, up = rig.position
        hold_at(rig, (east, north, up - 1))
        rig.run(0.5)
    enter(rig, steered_mode(rig))
    for _ in range(20):
        if rig.call("cmd/arming", value=True).success:
            rig.until(lambda: rig.state.armed)
            return
        rig.run(2)
    raise AssertionError(f"it does not arm: {rig.texts[-5:]}")


def take_off(rig, height_m=3.0):
    arm(rig)
    east, north, up = rig.position
    if not rig.px4:
        assert rig.call("cmd/takeoff", altitude=height_m).success
        rig.until(lambda: rig.landed == IN_AIR, 40)
    hold_at(rig, (east, north, up + height_m))
    rig.until(lambda: rig.position[2] > up + height_m - 0.5, 40)
    rig.run(3)


def accelerate(rig, heading, speed_mps=5.0, accel_mps2=1.5):
    """Along a unit (east, north), until it has cruised for three seconds."""
    start, began_s = rig.position, rig.now()
    along = (*heading, 0.0)

    def stream(now_s):
        ramp_s = min(now_s - began_s, speed_mps / accel_mps2)
        flown_m = accel_mps2 * ramp_s**2 / 2 + speed_mps * (now_s - began_s - ramp_s)
        push_mps2 = accel_mps2 if ramp_s < speed_mps / accel_mps2 else 0.0
        return target(
            [origin + share * flown_m for origin, share in zip(start, along, strict=True)],
            [share * accel_mps2 * ramp_s for share in along],
            [share * push_mps2 for share in along],
        )

    rig.stream = stream
    rig.run(speed_mps / accel_mps2 + 3)


def mean_velocity(rig, seconds):
    """One sample of PX4's can be off by half a metre a second."""
    samples, end_s = [], rig.now() + seconds
    while rig.now() < end_s:
        samples.append(rig.velocity)
        rig.step()
    return tuple(sum(axis) / len(samples) for axis in zip(*samples, strict=True))


def furthest(rig, heading, seconds):
    """The furthest that it gets along a heading in so long, from the local origin."""
    reached, end_s = [], rig.now() + seconds
    while rig.now() < end_s:
        reached.append(heading[0] * rig.position[0] + heading[1] * rig.position[1])
        rig.step()
    return max(reached)


def come_to_rest(rig):
    """Landed and disarmed, whatever a test left behind."""
    if rig.state.armed:
        rig.call("cmd/land")
        rig.until(lambda: rig.state.mode == landing_mode(rig) or not rig.state.armed)
    rig.stream = None
    rig.until(lambda: not rig.state.armed, 120)
    rig.run(3)
    enter(rig, "AUTO.LOITER" if rig.px4 else "GUIDED")
    rig.texts.clear()


def square(rig, half_m, count=4.0):
    """An inclusion polygon round the vehicle."""
    fix = rig.latest["global_position/global"]
    east, north = rig.site.frame.to_site(fix.latitude, fix.longitude)
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    places = [rig.site.frame.to_lat_lon(east + x * half_m, north + y * half_m) for x, y in corners]
    return [
        Waypoint(frame=3, command=5001, param1=count, x_lat=lat, y_long=lon) for lat, lon in places
    ]


def transfer(rig, service, **fields):
    """MAVROS refuses a fence transfer, with a count of 0, while it runs one of its own."""
    for _ in range(5):
        reply = rig.call(service, **fields)
        if reply.success or getattr(reply, "wp_transfered", 0):
            break
        rig.run(2)
    rig.run(0.5)
    return reply


def held_fence(rig):
    rig.latest.pop("geofence/fences", None)
    assert transfer(rig, "geofence/pull").success
    rig.eventually(lambda: "geofence/fences" in rig.latest)
    return rig.latest["geofence/fences"].waypoints
