"""Who calls whom across a narrow radio, as the Fast DDS profile of each node has it."""

import os
from xml.etree import ElementTree

import pytest

from drone_mcp.refusal import Refusal
from drone_mcp.ros.dds_profile import RADIO_PEERS, radio_profile

FILE = "FASTDDS_DEFAULT_PROFILES_FILE"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    given = {RADIO_PEERS: "127.0.0.2; 127.0.0.3", "ROS_DOMAIN_ID": "2"}
    monkeypatch.setattr(os, "environ", given)


def ports(node):
    """Its own, and those that it calls."""
    with radio_profile(node):
        profile = ElementTree.parse(os.environ[FILE])
    assert profile.findtext(".//{*}heartbeat_period/{*}nanosec") == "500000000"
    called = {
        (p.findtext("{*}address"), p.findtext("{*}port"))
        for p in profile.iterfind(".//{*}initialPeersList//{*}udpv4")
    }
    return str(7910 + 2 * int(profile.findtext(".//{*}participantID"))), called


@pytest.mark.parametrize("node", ["station", "mission", "bridge"])
def test_the_safety_node_and_the_ground_call_each_other_so_that_either_may_restart(node):
    (safety, safety_calls), (own, calls) = ports("safety"), ports(node)
    assert {("127.0.0.2", safety), ("127.0.0.3", safety)} <= calls
    assert ("127.0.0.2", own) in safety_calls
    assert len(safety_calls) == 6


def test_a_radio_is_spared_the_quick_first_announcements():
    with radio_profile("safety"):
        (first,) = ElementTree.parse(os.environ[FILE]).iterfind(".//{*}initialAnnouncements")
    assert (first.find("{*}count"), first.findtext("{*}period/{*}sec")) == (None, "1")


def test_other_nodes_stay_off_the_radio():
    with radio_profile("markers"):
        assert FILE not in os.environ


@pytest.mark.parametrize("bad", [{RADIO_PEERS: "a" * 300}, {FILE: "mine.xml"}])
def test_a_bad_peer_or_a_second_profile_is_refused(bad):
    os.environ |= bad
    with pytest.raises(Refusal, match=RADIO_PEERS):
        ports("safety")
