"""The register map from both ends: `ModbusCaller` asks, and `NodeRegisters` answers."""

from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from firmware_io import commands as c
from firmware_io import register_map as at
from firmware_io.protocol.modbus import pdu
from firmware_io.protocol.modbus.caller import ModbusCaller
from firmware_io.protocol.modbus.registers import NodeRegisters
from firmware_io.protocol.modbus.rtu import RtuServer
from firmware_io.serial_link import Link, PortSettings

STATUS = c.NodeStatus(9, True, False, 5, 2, 1, 77, 65535)
RESULT = c.Result(
    9, 65535, 41, -(2**31), 0, 4800, 150, 2, 0xFFFFFFF, -20, 2**32 - 1, (8, 4212), (c.ResultPiece(10, 4210, 1),)
)
LONGEST = replace(
    RESULT,
    number=3,
    cuts_mm=tuple(range(-2, 150 * c.MAX_CUTS - 2, 150)),
    pieces=tuple(c.ResultPiece(n, n + 140, 2) for n in range(c.MAX_CUTS)),
)
PAGE = b"\0\xff" * 20 + b"\0"


class Node:
    def __init__(self, reply=None):
        self.reply, self.heard = reply or c.Done(), []

    def __call__(self, command):
        if isinstance(command, c.GetStatus):
            return STATUS
        self.heard.append(command)
        return self.reply


def exchange(registers, command):
    """The caller's reply, on a two-wire line where each end hears everything."""
    inboxes = [bytearray(), bytearray()]

    def link(inbox):
        def read(_):
            data, inbox[:] = bytes(inbox), b""
            return data

        port = SimpleNamespace(read=read, write=lambda data: [each.extend(data) for each in inboxes])
        return Link(PortSettings(port="line", address=3), lambda _: port)

    caller, server = ModbusCaller(link(inboxes[0])), RtuServer(link(inboxes[1]), registers)
    caller.ask(3, command, 0.0)
    for ms in range(1000):
        server.turn(ms / 1000)
        for heard in caller.turn(ms / 1000):
            return heard.reply
    raise AssertionError("the exchange never ended")


EXCHANGES = [
    (c.Identify(), c.Identity(1, 9, "0.1.0", "råsortering")),
    (c.Heartbeat(65535), STATUS),
    (c.GetCounters(), c.Counters(*range(70_000, 70_009))),
    (c.SetOnline(True), c.Done()),
    (c.SetShadow(False), c.Done()),
    (c.SelectRecipe(2), c.RecipeInUse(2, "clear-blanks", "0123abcd")),
    (c.SelectRecipe(7), c.Refused(c.Error.BAD_VALUE)),
    (c.Announce(9, 41, -70_000, -35, 47), c.Done()),
    (c.Announce(8, 41, 70_000, 900), c.Refused(c.Error.WRONG_BOOT)),
    (c.Trigger(9, 41, 2**31 - 1, 22), c.Done()),
    (c.BeltAt(-100_000), c.Done()),
    (c.BeltAt(5), c.Refused(c.Error.NOT_SET_UP)),
    (c.BeltAt(6), c.Refused(c.Error.TRY_AGAIN)),
    (c.GetResult(), RESULT),
    (c.GetResult(), LONGEST),
    (c.GetResult(), c.NoResult()),
    (c.Acknowledge(9, 65535), c.Done()),
    (c.Acknowledge(8, 1), c.Refused(c.Error.WRONG_BOOT)),
    (c.GetOrder(2), c.OrderState(3, 2, 1180, 4, 70_000, 400, 2, "U/S", "dörrar")),
    (c.Flush(), c.Done()),
    (c.ClearFault(), c.Done()),
    (c.ReadFace(41, -5, 96), c.FacePage(96, 137, PAGE)),
    (c.ReadFace(41, -5, 0), c.Refused(c.Error.NO_SUCH_BOARD)),
    (c.GiveFace(9, 41, -5, 96, 137, PAGE), c.Done()),
]


@pytest.mark.parametrize(("command", "reply"), EXCHANGES)
def test_a_command_and_its_reply_cross_unchanged(command, reply):
    node = Node(reply)
    assert exchange(NodeRegisters(node), command) == reply
    assert node.heard[0] == command


def test_every_command_has_registers():
    assert {type(command) for command, _ in EXCHANGES} | {c.GetStatus, c.GetSorting} == set(c.Command.__args__)


def test_bins_and_orders_are_those_of_the_result_that_was_read():
    sorting = c.Sorting(LONGEST.number, tuple(c.SortedPiece(n, n % 3) for n in range(c.MAX_CUTS)))
    registers = NodeRegisters(lambda command: LONGEST if command == c.GetResult() else sorting)
    assert exchange(registers, c.GetResult()) == LONGEST
    assert exchange(registers, c.GetSorting(9, LONGEST.number)) == sorting
    assert exchange(registers, c.GetSorting(9, 2)) == c.Refused(c.Error.NO_SUCH_BOARD)


def test_a_result_cannot_change_between_its_reads():
    node = Node(RESULT)
    registers = NodeRegisters(node)
    registers.read(at.RESULT.start, 3)
    node.reply = LONGEST
    assert registers.read(at.CUTS_START, 3) == [8, 4212, 0]
    assert registers.read(at.PIECES_START, 4) == [10, 4210, 1, 0]


def test_a_restart_between_reads_gives_no_cuts():
    node = Node(LONGEST)
    restarting = SimpleNamespace(read=lambda address, count: NodeRegisters(node).read(address, count))
    assert exchange(restarting, c.GetResult()) is None


def test_a_plc_that_writes_on_every_scan_commands_once():
    node = Node()
    registers = NodeRegisters(node)
    for ahead_mm in (900, 880, 860):
        registers.write(at.COMMAND.start, at.COMMAND.pack({"sequence": 1, "command": 4, "ahead_mm": ahead_mm}))
    assert node.heard == [c.Announce(0, 0, 0, 900)]


@pytest.mark.parametrize(("error", "exception"), [(c.Error.TRY_AGAIN, 6), (c.Error.NOT_SET_UP, 3)])
def test_a_stalled_node_says_busy_to_a_belt_position_and_takes_the_same_write_again(error, exception):
    node = Node(c.Refused(error))
    registers, request = NodeRegisters(node), pdu.write_request(at.CONTROL.start, [0, 5, 77])
    assert pdu.answer(request, registers) == bytes((0x90, exception))
    node.reply = c.Done()
    assert pdu.answer(request, registers) == request[:5]
    assert node.heard[1:] == [c.BeltAt(5), c.Heartbeat(77)]


def test_a_restarted_plc_is_not_given_the_old_answer():
    registers = NodeRegisters(Node())
    registers.write(at.COMMAND.start, [1, 1, 1])
    registers.write(at.COMMAND.start, [1, 6])
    assert registers.read(at.STATUS.address_of["command_error"], 1) == [c.Error.TRY_AGAIN]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"command": 99}, c.Error.UNKNOWN_COMMAND),
        ({"command": 1, "value": 2}, c.Error.BAD_VALUE),
        ({"command": 9, "size": 97}, c.Error.BAD_VALUE),
    ],
)
def test_a_bad_command_never_reaches_the_node(fields, error):
    node = Node()
    registers = NodeRegisters(node)
    registers.write(at.COMMAND.start, at.COMMAND.pack({"sequence": 5} | fields))
    assert registers.read(at.STATUS.address_of["done_sequence"], 2) == [5, error]
    assert not node.heard


@given(st.integers(0, at.END), st.lists(st.integers(0, 12) | st.integers(0, 0xFFFF), min_size=1, max_size=70))
def test_only_the_control_registers_can_be_written(address, values):
    for start in (address, at.CONTROL.start + address % 8):
        answer = pdu.answer(pdu.write_request(start, values), NodeRegisters(Node()))
        half_the_belt = start == at.CONTROL.start + 1 or (start, len(values)) == (at.CONTROL.start, 1)
        writable = at.CONTROL.start <= start <= at.COMMAND.start + at.COMMAND.size - len(values) and not half_the_belt
        assert (answer[0] == pdu.WRITE_MANY) == writable


def test_blocks_do_not_overlap():
    blocks = sorted((each.start, each.size) for each in vars(at).values() if isinstance(each, at.Block))
    spans = [*blocks, (at.CUTS_START, c.MAX_CUTS), (at.PIECES_START, at.PIECE_SIZE * c.MAX_CUTS)]
    assert all(start + size <= following for (start, size), (following, _) in pairwise(sorted(spans)))


def test_the_manual_holds_the_map_as_the_code_has_it():
    assert at.markdown() in (Path(__file__).parents[3] / "docs/reference/modbus.md").read_text(encoding="utf-8")
