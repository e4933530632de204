"""rclpy aborts a process that sends an int in a float's field, and a safety node must not die."""

from rclpy.serialization import deserialize_message, serialize_message

from drone_mcp import msg, srv
from drone_mcp.airspace.site import default_site
from drone_mcp.drill.ros_probe import Probe
from drone_mcp.model.goal import Goal
from drone_mcp.model.lease import Authority, Lease
from drone_mcp.model.photo import Photo
from drone_mcp.model.status import VehicleStatus, Verdict
from drone_mcp.motion.trajectory import Segment, Trajectory
from drone_mcp.ros import convert, photo_messages
from support.domain import own_domain
from support.probe import ros_node


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_a_leg_that_goes_nowhere_is_answered():
    nowhere = Trajectory([Segment(0.0, 0.0, (1.0, 2.0, 3.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0))])
    assert type(nowhere.length_m) is float
    verdict = Verdict(distance_m=0, eta_s=2, goal_id=7)
    assert convert.verdict_from(sent(convert.verdict_message(verdict))) == verdict


def test_a_status_may_hold_whole_numbers():
    message = msg.VehicleStatus()
    convert.fill_status(message, VehicleStatus("drone1", alt_m=5, goal=Goal(progress=1)))
    assert (sent(message).alt_m, sent(message).goal.progress) == (5, 1)


def test_the_grounds_messages_may_hold_whole_numbers():
    clock = Authority("m", "run", 1, time_s=0, rate=1, until_s=3, braking=2)
    assert convert.authority_from(sent(convert.authority_message(clock))) == clock
    lease = Lease(("m",), (), (), wind_mps=4)
    assert convert.lease_from(sent(convert.lease_message(lease))) == lease


def test_a_photo_may_hold_whole_numbers():
    photo = Photo("photo-0", "drone1", "m", position=(1, 2, 3), heading_deg=0, pitch_deg=-90)
    assert photo_messages.photo_from(sent(photo_messages.photo_message(photo))) == photo


def test_a_fault_of_the_live_drill_may_last_whole_seconds():
    def answer(request, response):
        response.message = repr(request.duration_s)
        return response

    with own_domain() as domain, ros_node(domain, "drill") as (node, _):
        node.create_service(srv.InjectFault, "fault", answer)
        probe = Probe(node, node.executor, default_site())
        assert probe.call(srv.InjectFault, "fault", 30, duration_s=2).message == "2.0"
