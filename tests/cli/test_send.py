import contextlib
import json
import threading
import time

import pytest

from edge.cli import main
from edge.node.ports import Ports
from firmware_io.serial_link import PortSettings
from tests.support.node_rig import Rig
from tests.support.ptys import Pty


@pytest.fixture
def pty(tmp_path):
    with contextlib.closing(Pty(tmp_path / "port")) as pty:
        yield pty


@pytest.mark.parametrize("protocol", ["ascii", "modbus"])
def test_a_laptop_takes_a_board_through_a_node(tmp_path, pty, capsys, protocol):
    rig = Rig(tmp_path, online=False, controller=PortSettings(port="test", protocol=protocol))
    execute, stop, turn = rig.handler.execute, threading.Event(), threading.Lock()
    ports = Ports(rig.settings, lambda _: pty, controller=rig.ask, trimmer=execute, unasked=execute)

    def serve():
        while not stop.wait(0.002):
            with turn:
                rig.step(0)
                ports.turn(time.monotonic_ns)

    def send(words, code=0):
        assert main(["send", str(pty.path), *words.split(), "--json", "--protocol", protocol]) == code
        return json.loads(capsys.readouterr().out)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        assert send("identify")["stage"] == "final"
        assert send("board 7 -5 1000", code=1) == {"answer": "ERROR", "error": "offline"}
        assert send("online on") == send("board 7 -5 1000 25") == {"answer": "OK"}
        assert send("recipe 2")["name"] == send("recipe")["name"] == "clear-blanks"
        with turn:
            rig.past(rig.lay())
        result = send("result")
        assert (result["board_id"], result["lead_mm"], result["status"], len(result["cuts_mm"])) == (7, -5, "ok", 2)
        assert send(f"ack {result['number']}") == {"answer": "OK"}
        assert send("counters")["acknowledged"] == 1
        assert send("status")["alarms"] == []
    finally:
        stop.set()
        thread.join()


def test_a_mute_peer_is_no_answer(pty, capsys):
    assert main(["send", str(pty.path), "status", "--timeout", "0.01"]) == 3
    assert "no answer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("status", "no-port"),
        ("dance", "no such command"),
        ("board 1", "board BOARD_ID LEAD_MM AHEAD_MM [THICKNESS_MM]"),
        ("belt 1,5", "not a whole number"),
        ("status --address 300", "address"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, capsys, words, cause):
    assert main(["send", str(tmp_path / "no-port"), *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
