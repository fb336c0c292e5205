"""A node's memory over many boards, on Linux: `python -m tests.benchmarks.node_memory [BOARDS]`.

The long run is the simulated line with every fault, so its figures hold the simulator too. Then a real `sawline run`
takes one board of the greatest usual size.
"""

import contextlib
import itertools
import logging
import re
import sys
import tempfile
from pathlib import Path

from edge.simulator.faults import FAULTS, FaultInjector
from edge.simulator.line import Layout, Line
from edge.synthetic.softwood import render_board
from firmware_io import commands as c
from tests.support.lines import blanks, short_boards
from tests.support.nodes import LEAD_IN_S, Plc, started, write_settings
from tests.support.ptys import Pty


def megabytes(field, pid="self"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def long_run(count, folder):
    inputs, wrong = itertools.islice(itertools.cycle(short_boards()), count), 0
    with contextlib.closing(Line(Layout(gap_mm=100), blanks(), folder)) as line:
        # A restart would hide a leak.
        faults = FaultInjector([name for name in FAULTS if name != "node_restart"], seed=1)
        for number, outcome in enumerate(line.run(inputs, faults), 1):
            wrong += outcome.wrong
            if number % (count // 10) == 0:
                print(f"{number:6} boards: {megabytes('VmRSS'):.1f} MB, {wrong} wrong cuts", flush=True)


def real_node(folder):
    board = render_board(1, length_mm=5400, width_mm=225)
    settings = write_settings(folder, board.bgr, board.mm_per_px, f'controller = {{ port = "{folder}/port" }}')
    with contextlib.closing(Pty(folder / "port")) as pty, started("run", settings) as node:
        plc = Plc(pty)
        plc.announce(plc.go_online(), 1, node.ready_s + LEAD_IN_S)
        status = plc.until(c.GetResult, c.Result).status
        print(f"sawline run, 5400 x 225 mm, status {status}: {megabytes('VmHWM', node.pid):.0f} MB at most")


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        long_run(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(scratch))
        real_node(Path(scratch))
