"""A node behind pyserial's own POSIX code, and the faults that people have met there."""

import contextlib
import random
import re
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from edge.board import Defect
from edge.node.boards.status_codes import STATUS_CODES
from edge.node.ports import Ports
from firmware_io import commands as c
from firmware_io.protocol.ascii.lines import COMMANDS, REPLIES, LineReader, decode, encode
from firmware_io.serial_link import Link, PortSettings, open_serial
from tests.support.node_rig import RECIPES, Rig
from tests.support.ptys import Pty

PROTOCOL_PAGE = (Path(__file__).parents[2] / "docs/reference/protocol.md").read_text(encoding="utf-8")


class Wired(Rig):
    def __init__(self, folder, stack, ports=("controller",), online=True, recipes=RECIPES, **port):
        self.ptys = [stack.enter_context(contextlib.closing(Pty(folder / name))) for name in ports]
        self.pty, self.ports = self.ptys[0], None
        named = {name: PortSettings(port=str(folder / name), **port) for name in ports}
        super().__init__(folder, online, recipes, **named)
        node = self.handler
        ways = {"controller": node.from_controller, "trimmer": node.from_trimmer, "unasked": node.execute}
        self.ports = stack.enter_context(contextlib.closing(Ports(self.settings, open_serial, **ways)))
        self.step(0)

    def step(self, distance_mm):
        super().step(distance_mm)
        if self.ports:
            self.ports.turn(lambda: self.now_ns)

    def said(self, pty=None):
        data = b""
        while chunk := (pty or self.pty).read(wait_s=0.02):
            data += chunk
        return data

    def results(self, pty=None):
        replies = [decode(line.words, REPLIES) for line in LineReader(b"<").feed(self.said(pty))]
        return [reply for reply in replies if isinstance(reply, c.Result)]


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.mark.parametrize("call", ["read", "write", "close"])
def test_an_unplug_before_any_call_raises_nothing_and_the_port_comes_back(tmp_path, stack, call):
    pty = stack.enter_context(contextlib.closing(Pty(tmp_path / "port")))
    link = stack.enter_context(contextlib.closing(Link(PortSettings(port=str(pty.path)))))
    link.read(0)
    pty.close()
    getattr(link, call)(*{"read": [0], "write": [b"lost", 0], "close": []}[call])
    link.write(b"lost too", 1)
    assert link.problem
    pty.plug()
    link.write(b"new", 2)
    assert pty.read(wait_s=1) == b"new" and not link.problem


def test_a_missing_port_is_not_tried_in_a_busy_loop():
    tries = []
    link = Link(PortSettings(port="none"), lambda settings: tries.append(1) or open_serial(settings))
    for ms in range(1000):
        link.read(ms / 1000)
    assert len(tries) == 4


def test_a_peer_that_stops_reading_does_not_hang_the_node(tmp_path, stack):
    pty = stack.enter_context(contextlib.closing(Pty(tmp_path / "port")))
    link = stack.enter_context(contextlib.closing(Link(PortSettings(port=str(pty.path)))))
    for _ in range(1000):
        link.write(b"x" * 1000, 0)
    assert "timeout" in link.problem


def test_after_an_unplug_the_result_still_in_time_is_sent_and_the_expired_one_is_not(tmp_path, stack):
    rig = Wired(tmp_path, stack)
    rig.lay(1)
    second = rig.lay(2, ahead_mm=4200)
    rig.pty.close()
    rig.move(second.lead_mm + second.length_mm + 200)
    rig.pty.plug()
    rig.wait(0.5)
    assert {result.board_id for result in rig.results()} == {2}
    assert [board.delivery for board in rig.closed] == ["dropped"]


@pytest.mark.parametrize("answered", [True, False])
def test_an_echo_is_never_an_acknowledgement(tmp_path, stack, answered):
    rig, rng = Wired(tmp_path, stack), random.Random(1)
    rig.lay(1)
    rig.move(4200)
    data = rig.said()
    assert b"RESULT" in data
    data += encode(b">", 1, 1, c.Acknowledge(rig.boot, 1)) if answered else b""
    while data:
        size = rng.randint(1, 20)
        data = data[rig.pty.write(data[:size]) :]
        rig.step(0)
    time.sleep(0.02)
    rig.move(1600)
    assert [board.delivery for board in rig.closed] == ["acknowledged" if answered else "unconfirmed"]


def test_results_go_unasked_to_the_trimmer_alone_and_its_silence_is_noticed(tmp_path, stack):
    rig = Wired(tmp_path, stack, ("controller", "trimmer"))
    rig.lay(1)
    rig.move(4200)
    assert rig.said() == b"" and rig.results(rig.ptys[1])
    assert rig.ask(c.GetStatus()).alarms == c.Alarm.TRIMMER_SILENT


def test_on_a_shared_bus_a_node_speaks_only_when_asked(tmp_path, stack):
    rig = Wired(tmp_path, stack, shared_bus=True)
    rig.lay(1)
    rig.move(4200)
    assert rig.said() == b""


def test_the_worked_exchange_in_the_manual(tmp_path, stack):
    rig = Wired(tmp_path, stack, online=False, recipes=[replace(RECIPES[0], version="5a17c0de")], shared_bus=True)
    exchange = PROTOCOL_PAGE.split("## A worked exchange")[1].split("```")[1]
    lines = [text.split()[0] for text in exchange.strip().splitlines()]
    for request, reply in zip(lines[::2], lines[1::2], strict=True):
        rig.pty.write(request.encode() + b"\r\n")
        time.sleep(0.02)
        rig.wait(0.02)
        assert rig.said() == reply.encode() + b"\r\n"
        if "BOARD" in request:
            rig.lay(None, 4250, 1200, defects=(Defect("knot_hole", (20, 2150, 60, 2190), 1200, 0.9),))
        if "NONE" in reply:
            rig.move(5600)
    assert [board.delivery for board in rig.closed] == ["acknowledged"]


def test_the_manual_gives_every_command_field_and_code():
    for verb, kind in [*COMMANDS.items(), *REPLIES.items()]:
        assert f"`{','.join([verb, *kind.__struct_fields__])}`" in PROTOCOL_PAGE
    codes = {**STATUS_CODES, **{member.name.lower(): member.value for member in (*c.Error, *c.Alarm)}}
    for name, code in codes.items():
        assert re.search(rf"\b{code} \|? ?`{name}`", PROTOCOL_PAGE), name
