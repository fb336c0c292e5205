"""Two Modbus clients that others wrote follow docs/reference/modbus.md against a real `sawline run`."""

import contextlib
import re
import shutil
import subprocess
import threading
import time

import pytest
from pymodbus.client import ModbusSerialClient, ModbusTcpClient

from edge import Inspector
from edge.cutting.optimiser import plan
from edge.journal.store import read_journal
from edge.recipe import load_recipe
from edge.synthetic.softwood import render_board
from tests.cli.test_manual import blocks
from tests.firmware_io.protocol.test_modbus_tcp import free_port
from tests.support.nodes import LEAD_IN_S, SPEED_MM_S, started, write_settings
from tests.support.ptys import Pty

ADDRESS = 5


class Mbpoll:
    def __init__(self, where):
        if not shutil.which("mbpoll"):
            pytest.skip("needs mbpoll")
        tcp = isinstance(where, int)
        self.words = ["-p", where, "127.0.0.1"] if tcp else ["-m", "rtu", "-P", "none", where]

    def _run(self, *options, values=()):
        words = ["mbpoll", "-0", "-1", "-o", 5, "-a", ADDRESS, *options, *self.words, *values]
        return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout

    def read(self, address, count):
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", self._run("-r", address, "-c", count), re.M)]

    def write(self, address, values):
        self._run("-r", address, values=values)

    def close(self):
        pass


class Pymodbus:
    def __init__(self, where):
        tcp = isinstance(where, int)
        self.client = ModbusTcpClient("127.0.0.1", port=where) if tcp else ModbusSerialClient(str(where), timeout=5)
        self.close = self.client.close

    def read(self, address, count):
        return self.client.read_input_registers(address, count=count, device_id=ADDRESS).registers

    def write(self, address, values):
        assert not self.client.write_registers(address, values, device_id=ADDRESS).isError()


@contextlib.contextmanager
def null_modem(folder):
    """Two ports, `node` and `plc`, joined by a cable."""
    ends, stop = (Pty(folder / "node"), Pty(folder / "plc")), threading.Event()

    def carry():
        while not stop.is_set():
            for source, sink in (ends, ends[::-1]):
                sink.write(source.read(wait_s=0.002))

    cable = threading.Thread(target=carry)
    cable.start()
    try:
        yield
    finally:
        stop.set()
        cable.join()
        for end in ends:
            end.close()


def until(step):
    give_up_s = time.monotonic() + 60
    while not step():
        assert time.monotonic() < give_up_s
        time.sleep(0.05)


def long(number):
    return [number >> 16 & 0xFFFF, number & 0xFFFF]


@pytest.mark.parametrize("link", ["rtu", "tcp"])
@pytest.mark.parametrize("client", [Mbpoll, Pymodbus])
def test_a_client_takes_a_board_from_id_to_acknowledged_cuts(client, link, tmp_path):
    board, port = render_board(2, length_mm=2500, width_mm=100), free_port()
    tables = {
        "rtu": f'controller = {{ port = "{tmp_path}/node", protocol = "modbus", baud = 19200, address = {ADDRESS} }}',
        "tcp": f'modbus_tcp = {{ listen = "127.0.0.1", port = {port} }}',
    }
    settings = write_settings(tmp_path, board.bgr, board.mm_per_px, tables[link])
    plc = client(port if link == "tcp" else tmp_path / "plc")

    def command(*words):
        sequence = plc.read(8, 1)[0] + 1
        plc.write(205, [sequence, *words])
        return plc.read(8, 2) == [sequence, 0]

    with null_modem(tmp_path), started("run", settings) as node, contextlib.closing(plc):
        time.sleep(0.1)  # Its ports open on its first turn.
        (boot,) = plc.read(0, 1)
        assert command(6) and command(1, 1)

        def ahead_mm():
            return round((node.ready_s + LEAD_IN_S - time.monotonic()) * SPEED_MM_S)

        until(lambda: command(4, 0, boot, 41, *long(70_000), *long(ahead_mm()), 25))
        plc.write(202, [1234])
        until(lambda: plc.read(5, 1) == [1])
        head = plc.read(400, 19)
        assert head[1:6] == [boot, 41, *long(70_000), 0]
        cuts, pieces = plc.read(419, head[15]), plc.read(600, 3 * head[17])
        plc.write(203, [boot, head[0]])
        status, counters = plc.read(0, 12), plc.read(80, 8)
        assert plc.read(400, 1) == [0]
        node.terminate()
        assert node.wait(20) == 0

    found = Inspector(board.mm_per_px).inspect(board.bgr)
    wanted = plan(found.defects, found.length_mm, found.width_mm, load_recipe("softwood"))
    assert cuts and cuts == pytest.approx(wanted.cuts_mm, abs=5)
    assert (head[16], head[18]) == ((head[0] + sum(cuts)) % 65536, (head[0] + sum(pieces)) % 65536)
    assert (status[5], status[7], status[10:]) == (0, 1234, [head[0], 0])
    assert counters == [0, 1, 0, 1, 0, 0, 0, 1]
    (entry,) = read_journal(tmp_path / "node-state")
    assert (list(entry.record.cuts_mm), entry.record.delivery) == (cuts, "acknowledged")


def test_the_manuals_commands_put_a_node_online(tmp_path):
    if not shutil.which("mbpoll"):
        pytest.skip("needs mbpoll")
    board, port = render_board(2, length_mm=300, width_mm=100), free_port()
    tables = f'modbus_tcp = {{ listen = "127.0.0.1", port = {port} }}'
    with started("run", write_settings(tmp_path, board.bgr, board.mm_per_px, tables)):
        time.sleep(0.1)
        for line in blocks("reference/modbus.md", "sh")[0].splitlines():
            words = line.replace("192.168.0.21", f"-p {port} 127.0.0.1").partition("#")[0].split()
            said = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    assert re.search(r"\[1\]:\s+1\n.*\[8\]:\s+2\n\[9\]:\s+0\n", said, re.DOTALL)
