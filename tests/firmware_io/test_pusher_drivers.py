"""The bytes, as the makers' documents give them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_io.pushers import DRIVERS
from firmware_io.pushers.driver import Reading, State
from firmware_io.pushers.readings import Readings


@pytest.mark.parametrize(
    ("kind", "requests"),
    [
        ("tigerstop", [b"mg12.500\r\n", b"mh\r\n", b"ms\r\n", b"ms\r\n", b"s\r\np\r\n"]),
        ("tigerstop_pro", [b"move_to|12.50\n", b"home\n", b"stop\n", b"stop\n", b"get_position\n"]),
        ("grbl", [b"$J=G53G21G90X12.500F60000\n", b"$H\n", b"\x85", b"\x18", b"?"]),
    ],
)
def test_these_are_all_the_requests(kind, requests):
    driver = DRIVERS[kind]()
    assert [driver.move(12.5), driver.home(), driver.stop(False), driver.stop(True), driver.ask(False)] == requests


@pytest.mark.parametrize(
    ("kind", "reply", "state"),
    [
        ("tigerstop", b"0\r\n12.500\r\n", State.READY),
        ("tigerstop", b"A\r8\r 12.500\r", State.READY),
        ("tigerstop", b"MGS 3.000\r\n2\r\n12.500\r\n", State.MOVING),
        ("tigerstop", b"7\r\n12.500\r\n", State.BLOCKED),
        ("tigerstop", b"12.500\r\n", None),
        ("tigerstop_pro", b"0\n2|12.5\n", State.READY),
        ("tigerstop_pro", b"2|12.5", None),
        ("tigerstop_pro", b"2|nan\n", None),
        ("grbl", b"<Idle|MPos:12.500,0.000,0.000|FS:0,0|WCO:0.000,0.000,0.000>\r\n", State.READY),
        ("grbl", b"<Door:1|MPos:12.500,0.000,0.000|FS:0,0>\r\n", State.BLOCKED),
        ("grbl", b"<Idle|WPos:12.500,0.000,0.000|FS:0,0>\r\n", None),
        ("grbl", b"<Idle|MPos:12.5000,0.0000,0.0000|FS:0,0>\r\n", None),
    ],
)
def test_replies_are_read_a_byte_at_a_time(kind, reply, state):
    readings = Readings(DRIVERS[kind](), 0.1)
    assert not any(readings.take(bytes([byte]), 0, homing=False) for byte in reply)
    assert (readings.latest and readings.latest[:2]) == (state and Reading(state, 12.5)[:2])


@pytest.mark.parametrize(
    ("kind", "reply"),
    [("tigerstop", b"NACK\r\n"), ("tigerstop", b"X\r"), ("tigerstop_pro", b"3|126\n"), ("grbl", b"ALARM:1\r\n")],
)
def test_a_refusal_is_a_complaint(kind, reply):
    assert Readings(DRIVERS[kind](), 0.1).take(reply, 0, homing=False)


@given(st.sampled_from(list(DRIVERS)), st.binary(max_size=600), st.booleans())
def test_no_bytes_that_come_at_one_moment_make_a_steady_reading(kind, data, homing):
    readings = Readings(DRIVERS[kind](), 0.1)
    readings.take(data + b"\n0\n1.5\n0\n1.5\n2|1.5\n2|1.5\n", 0, homing)
    assert readings.steady is None
