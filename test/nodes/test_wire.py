"""The flat reader and writer against ROS's own serialisation."""

import struct
from functools import reduce
from random import Random

import pytest
from geographic_msgs.msg import GeoPoseStamped
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from mavros_msgs import msg as mavros_msg
from rclpy.serialization import deserialize_message, serialize_message
from rosidl_parser import definition as idl
from sensor_msgs.msg import BatteryState, NavSatFix
from std_msgs.msg import Float64
from transforms3d.euler import euler2quat

from drone_mcp import msg
from drone_mcp.mavros import command_names, link
from drone_mcp.ros import convert, vehicle_wire, wire
from drone_mcp.sim import topics as sim_topics

KINDS = [
    *(kind for kind in vars(msg).values() if hasattr(kind, "SLOT_TYPES")),
    *(PoseStamped, TwistStamped, NavSatFix, BatteryState, mavros_msg.PositionTarget),
    *(mavros_msg.ExtendedState, mavros_msg.State, mavros_msg.SysStatus, mavros_msg.HomePosition),
    *(GeoPoseStamped, Twist, mavros_msg.GlobalPositionTarget, mavros_msg.AttitudeTarget),
]


def nested(of):
    return getattr(__import__(".".join(of.namespaces), fromlist=[of.name]), of.name)


def made_up(of, random):
    if isinstance(of, idl.NamespacedType):
        return message_of(nested(of), random)
    if isinstance(of, idl.AbstractNestedType):
        most = min(getattr(of, "maximum_size", 3), 3)
        count = getattr(of, "size", None) or random.randint(0, most)
        return [made_up(of.value_type, random) for _ in range(count)]
    if isinstance(of, idl.AbstractString):
        return "".join(random.choices("ab é", k=random.randrange(9)))
    number = random.randrange(100)
    odd = {"boolean": number > 50, "float": number / 4, "double": -number / 7, "octet": b"x"}
    return odd.get(of.typename, number)


def message_of(kind, random):
    fields = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
    return kind(**{name: made_up(of, random) for name, of in fields})


def flat(value):
    if hasattr(value, "SLOT_TYPES"):
        names = wire.wire_of(type(value)).names
        return [flat(reduce(getattr, name.split("."), value)) for name in names]
    listed = hasattr(value, "__len__") and not isinstance(value, str | bytes)
    return tuple(map(flat, value)) if listed else value


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_it_reads_what_ros_writes_and_ros_reads_what_it_writes(kind):
    random, codec = Random(1), wire.wire_of(kind)
    for _ in range(20):
        message = message_of(kind, random)
        values = codec.read(serialize_message(message))
        assert values == flat(message)
        assert flat(deserialize_message(codec.write(values), kind)) == values


def test_it_reads_a_big_endian_hosts_bytes():
    data = bytes(4) + struct.pack(">iII4sBB", 7, 8, 4, b"map", 0, 2)
    assert wire.wire_of(mavros_msg.ExtendedState).read(data) == [7, 8, "map", 0, 2]


def test_a_message_that_is_cut_short_or_in_another_encoding_is_not_read():
    codec = wire.wire_of(msg.VehicleState)
    data = codec.write(flat(message_of(msg.VehicleState, Random(2))))
    for wrong in [*(data[:size] for size in range(len(data))), b"\0\7" + data[2:]]:
        with pytest.raises(ValueError, match="do not fit"):
            codec.read(wrong)


def test_the_wrong_number_of_values_is_not_written():
    with pytest.raises(ValueError, match="2 values for 1 fields"):
        wire.wire_of(Float64).write((1.0, 2.0))
    values = flat(msg.VehicleCommand())
    with pytest.raises(ValueError, match="1 values for an array of 9"):
        wire.wire_of(msg.VehicleCommand).write([*values[:4], (0.0,), *values[5:]])


def test_a_subscriber_logs_an_unreadable_message_and_hears_the_next():
    class Node:
        def create_subscription(self, kind, topic, callback, qos, raw):
            return callback

        def get_logger(self):
            return self

        def error(self, text, **_):
            heard.append(text)

    heard = []
    deliver = wire.subscribe(Node(), Float64, "height", heard.append, None)
    deliver(b"\0\1\0\0\0")
    deliver(serialize_message(Float64(data=2.5)))
    assert "on height is dropped" in heard[0]
    assert heard[1:] == [[2.5]]


def test_a_state_and_a_command_mean_the_same_as_bytes_and_as_messages():
    random = Random(3)
    for _ in range(20):
        state = convert.state_from(message_of(msg.VehicleState, random))
        data = vehicle_wire.state_bytes(state, (4, 5), state.camera_problem)
        message = deserialize_message(data, msg.VehicleState)
        assert flat(message.header) == [4, 5, "site"]
        assert repr(convert.state_from(message)) == repr(state)
        assert repr(vehicle_wire.state_of(flat(message))) == repr(state)

        message = message_of(msg.VehicleCommand, random)
        message.way_down = [random.random() for _ in range(3 * random.randrange(3))]
        command = convert.command_from(message)
        assert vehicle_wire.command_of(flat(message)) == command
        data = vehicle_wire.command_bytes(command)
        assert deserialize_message(data, msg.VehicleCommand) == message


def test_the_simulators_attitude_and_the_links_agree_with_a_librarys():
    random = Random(4)
    for _ in range(100):
        angles = random.uniform(-3, 3), random.uniform(-1.5, 1.5), random.uniform(-3, 3)
        w, *xyz = euler2quat(*angles)
        assert sim_topics._quaternion(*angles) == pytest.approx((*xyz, w))
        assert link._angles(*(2 * each for each in (*xyz, w))) == pytest.approx(angles)


def test_each_of_mavros_setpoints_is_read_by_its_fields():
    random = Random(5)
    local, on_earth, pose, geo, twist = (
        message_of(kind, random)
        for kind in (
            mavros_msg.PositionTarget,
            mavros_msg.GlobalPositionTarget,
            PoseStamped,
            GeoPoseStamped,
            TwistStamped,
        )
    )
    places = convert.vec(local.position), (on_earth.latitude, on_earth.longitude, on_earth.altitude)
    for m, place in zip((local, on_earth), places, strict=True):
        fields = m.coordinate_frame, m.type_mask, place, convert.vec(m.velocity), m.yaw, m.yaw_rate
        assert command_names._raw(flat(m)) == fields
    for m in (pose, geo):
        raw = command_names._pose(1, flat(m))
        assert (list(raw.position), raw.yaw_rad) == (flat(m.pose.position), link.yaw_of(m.pose))
    for m in (twist, twist.twist):
        raw = command_names._twist(flat(m))
        assert (raw.velocity, raw.yaw_rate) == (
            convert.vec(twist.twist.linear),
            twist.twist.angular.z,
        )
