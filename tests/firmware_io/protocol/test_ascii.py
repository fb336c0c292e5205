import tracemalloc
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_io import commands as c
from firmware_io.protocol.ascii.endpoints import AsciiCaller, AsciiServer
from firmware_io.protocol.ascii.lines import COMMANDS, MAX_LINE_BYTES, REPLIES, LineReader, checksum, decode, encode
from firmware_io.serial_link import Link, PortSettings

RESULT = c.Result(3, 9, 41, -7, 0, 4200, 150, 1, 99, 0, 0, (8, 4012), (c.ResultPiece(10, 4010, 2),))
words, longs = st.integers(0, 0xFFFF), st.integers(-(2**31), 2**31 - 1)
pieces = st.lists(st.builds(c.ResultPiece, longs, longs, words), max_size=c.MAX_CUTS).map(tuple)
cuts = st.lists(longs, max_size=20).map(tuple)
messages = (
    st.builds(c.Announce, words, words, longs, longs, words)
    | st.builds(c.GiveFace, words, words, longs, st.just(0), st.just(96), st.binary(max_size=96))
    | st.builds(c.SetShadow, st.booleans())
    | st.builds(c.Refused, st.sampled_from(c.Error))
    | st.builds(c.Identity, words, words, st.text(), st.text() | st.just("<1,0,OK*0000\r\n>"))
    | st.builds(c.Result, *[words] * 9, cuts_mm=cuts, pieces=pieces)
)


def line(text):
    return b"%s*%04X\r\n" % (text, checksum(text))


class Ends:
    """A port whose far end is the test."""

    def __init__(self):
        self.incoming, self.outgoing = b"", b""

    def read(self, size):
        data, self.incoming = self.incoming[:size], self.incoming[size:]
        return data

    def write(self, data):
        self.outgoing += data

    def exchange(self, server, data, now_s=0.0):
        self.incoming, self.outgoing = data, b""
        server.turn(now_s)
        while self.incoming:
            server.turn(now_s)
        return self.outgoing


def served(unasked=None, **port):
    ends, heard = Ends(), []
    link = Link(PortSettings(port="test", **port), lambda _: ends)
    return ends, AsciiServer(link, lambda command: heard.append(command) or c.Done(), unasked), heard


def test_the_checksum_is_crc_16_ccitt_false():
    assert checksum(b"123456789") == 0x29B1


@given(messages, st.integers(1, 30))
def test_a_message_survives_the_wire_in_any_chunks(message, size):
    data, reader = encode(b">", 247, 12, message), LineReader(b">")
    (found,) = [each for at in range(0, len(data), size) for each in reader.feed(data[at : at + size])]
    assert decode(found.words, COMMANDS if type(message) in COMMANDS.values() else REPLIES) == message


def test_the_largest_result_fits_a_line():
    piece = c.ResultPiece(19_999, 19_999, 16)
    numbers = 65535, 65535, 65535, -(2**31), 0, 20_000, 1500, 32, 2**28, 20_000, 2**32
    largest = c.Result(*numbers, (19_999,) * c.MAX_CUTS, (piece,) * c.MAX_CUTS)
    assert len(encode(b"<", 247, 99_999, largest)) <= MAX_LINE_BYTES


def test_no_flipped_bit_or_cut_changes_what_a_line_says():
    data = encode(b"<", 1, 0, RESULT)
    damaged = [data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :] for at in range(len(data)) for bit in range(8)]
    damaged += [data[:at] + b"\r\n" for at in range(len(data))]
    assert {decode(found.words, REPLIES) for each in damaged for found in LineReader(b"<").feed(each)} == {RESULT}


@pytest.mark.parametrize(
    "data",
    [
        line(b">1,5,BELT,1200"),
        line(b">001,00005,BELT,+0001200"),
        line(b">1,5,BELT,  1200"),
        line(b">1,5,BELT,1200").replace(b"\r", b""),
        line(b">1,5,BELT,1200").replace(b"\n", b""),
        b"\xef\xbb\xbf\0>1,5,BE" + line(b">1,5,BELT,1200"),
    ],
)
def test_a_line_as_a_plc_may_write_it(data):
    ends, server, heard = served()
    assert ends.exchange(server, data) == line(b"<1,5,OK") and heard == [c.BeltAt(1200)]


@pytest.mark.parametrize(
    ("text", "error"),
    [(b"DANCE", 1), (b"", 1)]
    + [(text, 2) for text in (b"BELT", b"BELT,1,2", b"BELT,1.5", b"BELT,1_0", b"BELT,", b"ACK,1,65536", b"ONLINE,2")],
)
def test_a_sound_line_that_makes_no_sense_is_refused(text, error):
    ends, server, heard = served()
    assert ends.exchange(server, line(b">1,5," + text)) == line(b"<1,5,ERROR,%d" % error) and not heard


def test_a_node_is_silent_to_damage_other_addresses_and_its_own_echo():
    ends, server, heard = served()
    data = line(b">2,5,FLUSH") + line(b"<1,5,STATUS") + line(b">1,5,FLUSH").replace(b"5", b"6", 1)
    assert ends.exchange(server, data) == b"" and not heard and server.bad_messages == 1


def test_on_a_shared_bus_the_answer_waits_for_the_line_feed_but_not_for_long():
    ends, server, _ = served(shared_bus=True, baud=9600)
    assert ends.exchange(server, line(b">1,5,FLUSH")[:-1], 0) == ends.exchange(server, b"\n", 0.001) == b""
    assert ends.exchange(server, b"", 0.004) == line(b"<1,5,OK")
    assert ends.exchange(server, line(b">1,6,FLUSH"), 1) == ends.exchange(server, b"", 2) == b""


@given(st.lists(st.binary(max_size=60) | st.sampled_from([b">", b"\r", b"*", b">1,2,"]), max_size=20))
def test_after_any_bytes_the_next_good_line_is_answered(chunks):
    ends, server, _ = served()
    for chunk in chunks:
        ends.exchange(server, chunk)
    assert ends.exchange(server, line(b">1,5,FLUSH")) == line(b"<1,5,OK")


@given(st.sampled_from([*COMMANDS, *REPLIES]), st.lists(st.from_regex(r"-?\d{0,22}|[ -)+-~]{0,5}", fullmatch=True)))
def test_any_fields_decode_or_are_refused(verb, fields):
    for kinds in (COMMANDS, REPLIES):
        try:
            assert isinstance(decode([verb, *fields], kinds), c.Message)
        except (KeyError, ValueError) as error:
            assert isinstance(error, KeyError) == (verb not in kinds)


@pytest.mark.parametrize("chunk", [Random(1).randbytes(100_000), b">" + b"9" * 100_000, b"9" * 100_000], ids="abc")
def test_memory_is_bounded_whatever_comes(chunk):
    ends, server, heard = served()
    ends.exchange(server, b">")
    tracemalloc.start()
    for _ in range(20):
        ends.exchange(server, chunk)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 400_000 and not heard  # The test's own copies of a chunk take half of that.


def test_a_result_goes_out_at_once_and_again_until_it_is_gone():
    results = [RESULT]
    status = c.NodeStatus(3, True, False, 0, 1, 1, 0, 0)
    ends, server, _ = served(lambda ask: status if ask == c.GetStatus() else results[0])
    sent, beat = encode(b"<", 1, 0, RESULT), encode(b"<", 1, 0, status)
    assert [ends.exchange(server, b"", now_s) for now_s in (0, 0.05, 0.12)] == [sent + beat, b"", sent]
    results[0] = c.NoResult()
    assert [ends.exchange(server, b"", now_s) for now_s in (0.3, 0.6)] == [b"", beat]


def test_a_caller_takes_neither_its_echo_nor_an_old_answer_for_the_answer():
    ends = Ends()
    caller = AsciiCaller(Link(PortSettings(port="test"), lambda _: ends))
    for now_s in (0, 1):
        caller.ask(1, c.GetStatus(), now_s)
        ends.incoming = ends.outgoing + line(b"<1,1,OK") * now_s + line(b"<2,2,OK")
        assert caller.turn(now_s) == []
        assert caller.turn(now_s + 0.1) == [(1, c.GetStatus(), None)]
