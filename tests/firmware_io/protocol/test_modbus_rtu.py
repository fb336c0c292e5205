from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pymodbus.framer import FramerRTU

from firmware_io.protocol.modbus import pdu
from firmware_io.protocol.modbus.rtu import MAX_FRAME_BYTES, RtuServer, frame
from firmware_io.serial_link import Link, PortSettings


class Memory:
    def __init__(self):
        self.words, self.writes = list(range(200)), 0

    def read(self, address, count):
        if address + count > len(self.words):
            raise pdu.RefusedError(pdu.Refusal.ILLEGAL_ADDRESS)
        return self.words[address : address + count]

    def write(self, address, values):
        self.read(address, len(values))
        self.words[address : address + len(values)] = values
        self.writes += 1


class Bench:
    """A server and the port that it is plugged into."""

    def __init__(self, echo=False, address=7):
        self.memory, self.echo = Memory(), echo
        self.incoming = self.outgoing = b""
        self.now_s = 0.0
        self.server = RtuServer(
            Link(PortSettings(port="bench", baud=19200, address=address), lambda _: self), self.memory
        )

    def read(self, size):
        data, self.incoming = self.incoming[:size], self.incoming[size:]
        return data

    def write(self, data):
        self.outgoing += data
        self.incoming += data * self.echo

    def send(self, data, wait_ms=5):
        self.incoming += data
        self.outgoing = b""
        for _ in range(wait_ms):
            self.now_s += 0.001
            self.server.turn(self.now_s)
        return self.outgoing


READ = frame(7, pdu.read_request(5, 2))
READ_ANSWER = frame(7, bytes.fromhex("03 04 0005 0006"))
WRITE_ONE = frame(7, bytes.fromhex("06 0001 1234"))


@given(st.binary(min_size=1, max_size=250))
def test_the_crc_is_that_of_pymodbus(message):
    assert frame(7, message)[-2:] == FramerRTU.compute_CRC(b"\x07" + message).to_bytes(2, "big")


@pytest.mark.parametrize(
    ("request_hex", "answer_hex"),
    [
        ("04 0005 0001", "04 02 0005"),
        ("10 0001 0002 04 000a 0102", "10 0001 0002"),
        ("17 0001 0002 0002 0001 02 00ff", "17 04 0001 00ff"),
        ("17 0fff 0002 0002 0001 02 00ff", "97 02"),
        ("03 00c7 0002", "83 02"),
        ("03 0000 007e", "83 03"),
        ("03 0000 0000", "83 03"),
        ("10 0001 0002 02 000a", "90 03"),
        ("01 0000 0001", "81 01"),
        ("2b 0e 01 00", "ab 01"),
    ],
)
def test_requests_get_the_standard_answers(request_hex, answer_hex):
    bench = Bench(echo=True)
    assert bench.send(frame(7, bytes.fromhex(request_hex)), 99) == frame(7, bytes.fromhex(answer_hex))
    assert not (bench.memory.writes and answer_hex[0] in "89a")


def test_it_waits_for_the_gap_before_it_answers():
    bench = Bench()
    assert bench.send(READ, 2) == b""
    assert bench.send(b"", 1) == READ_ANSWER


def test_a_request_may_come_in_bunches_16_ms_apart():
    bench = Bench()
    assert bench.send(READ[:1], 16) + bench.send(READ[1:6], 16) + bench.send(READ[6:] + b"\0") == READ_ANSWER


# Bytes that look like addresses and function codes get further into the framer than even noise does.
NOISE = st.binary(max_size=600) | st.lists(st.sampled_from(b"\x00\x03\x06\x07\x08\x10\x17\x83\xf0"), max_size=600)


@given(st.lists(NOISE.map(bytes), max_size=4), st.booleans())
def test_after_random_bytes_it_answers_the_next_good_frame(bursts, echo):
    bench = Bench(echo)
    for burst in bursts:
        bench.send(burst, 1)
        assert len(bench.server._buffer) < MAX_FRAME_BYTES
    assert bench.send(READ, 40).endswith(READ_ANSWER)


def test_a_request_inside_a_neighbours_frame_is_no_request():
    bench = Bench()
    traffic = frame(8, pdu.read_request(0, 8)) + frame(8, b"\x03\x10" + WRITE_ONE + bytes(8))
    traffic += frame(9, pdu.write_request(0, pdu.to_words(WRITE_ONE))) + frame(9, b"\x90\x02")
    assert b"".join(bench.send(bytes([byte]), 4) for byte in traffic) == b""
    assert bench.send(READ) == READ_ANSWER
    assert bench.memory.writes == bench.server.bad_messages == 0


def test_a_dead_neighbour_and_half_a_frame_delay_but_do_not_deafen():
    bench = Bench()
    assert bench.send(frame(8, pdu.read_request(0, 100)) + b"\x08\x03\xc8\x00" + READ, 40) == READ_ANSWER
    assert bench.server.bad_messages == 1


def test_plugged_in_mid_frame_it_answers_without_delay():
    assert Bench().send(b"\x99\x99\x08\x03\xc8\x00" + READ) == READ_ANSWER


def test_its_own_echo_is_not_answered():
    bench = Bench(echo=True)
    assert [bench.send(WRITE_ONE, 20) for _ in range(3)] == [WRITE_ONE] * 3
    assert bench.memory.writes == 3


def test_a_retry_is_not_taken_for_an_echo():
    bench = Bench()
    assert [bench.send(WRITE_ONE, 80) for _ in range(2)] == [WRITE_ONE] * 2


def test_a_request_that_the_controller_gave_up_on_is_neither_done_nor_answered():
    bench = Bench()
    assert bench.send(WRITE_ONE + frame(8, pdu.read_request(0, 1)), 99) == b""
    assert bench.memory.writes == 0


def test_a_broadcast_is_done_in_silence():
    bench = Bench()
    assert bench.send(frame(0, pdu.write_request(3, [77])), 99) == b""
    assert bench.memory.words[3] == 77


@pytest.mark.slow
@pytest.mark.parametrize("address", [1, 2, 3, 7, 16])
def test_no_stray_byte_costs_the_write_that_follows_it(address):
    """A standard server would answer all of these: it starts afresh after 2 ms of silence."""
    writes = [pdu.write_request(3, [77]), pdu.write_request(3, [77, 78]), bytes.fromhex("06 0003 004d")]
    for stray, gap_ms, write in product(range(256), (5, 10, 20, 26, 27, 28, 40), writes):
        bench, request = Bench(address=address), frame(address, write)
        bench.send(bytes([stray]), gap_ms)
        for at in range(0, len(request), 2):  # two bytes a millisecond, as at 19,200 baud
            bench.send(request[at : at + 2], 1)
        assert bench.send(b"", 3) == frame(address, write[:5]), (stray, gap_ms)
        assert (bench.memory.writes, bench.memory.words[3]) == (1, 77)


@given(st.binary(min_size=1, max_size=2))
def test_stray_bytes_cost_nothing_when_the_adapter_hides_the_gap(stray):
    assert Bench().send(stray + WRITE_ONE + b"\0") == WRITE_ONE


@given(NOISE.map(bytes), st.integers(5, 40))
@example(bytes.fromhex("09 03 f0 00"), 5)
def test_after_noise_and_a_pause_a_write_is_answered_at_once(noise, gap_ms):
    bench, request = Bench(), pdu.write_request(3, [77])
    bench.send(noise, gap_ms)
    assert bench.send(frame(7, request)) == frame(7, request[:5])


def test_a_write_that_noise_hid_for_a_while_is_not_done_late():
    bench = Bench()
    bench.send(bytes.fromhex("09 03 f0") + WRITE_ONE, wait_ms=20)  # It seems to be inside a neighbour's long answer.
    bench.send(b"\x55", wait_ms=100)
    assert bench.memory.writes == 0
    assert bench.send(WRITE_ONE) == WRITE_ONE
