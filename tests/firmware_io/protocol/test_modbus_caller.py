from types import SimpleNamespace

import pytest

from firmware_io import commands as c
from firmware_io.protocol.modbus.caller import ModbusCaller
from firmware_io.serial_link import Link, PortSettings


@pytest.mark.parametrize(("command", "goes_out"), [(c.GetStatus(), True), (c.Announce(1, 1, 0, 1200), False)])
def test_after_30_ms_of_noise_an_announcement_is_too_old_to_send(command, goes_out):
    noise, sent = [b"\xff"] * 30, []
    port = SimpleNamespace(read=lambda size: noise.pop() if noise else b"", write=sent.append)
    caller = ModbusCaller(Link(PortSettings(port="test"), lambda _: port))
    caller.turn(0)
    caller.ask(1, command, 0)
    responses = [response for ms in range(1, 45) for response in caller.turn(ms / 1000)]
    assert bool(sent) == goes_out and [response.reply for response in responses] == [None] * (not goes_out)
