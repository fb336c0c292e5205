"""How late a marker's pulse is, in real time: `python -m tests.benchmarks.marker_delay FOLDER_OF_VSB_BOARDS [BOARDS]`.

The node has its real threads and journal, and inspects the next board while the last one is marked. The belt runs at
2 m/s, and its encoder counts 0.5 mm. The delay ends when the node sets the pin; a real pin adds one system call.
"""

import contextlib
import itertools
import logging
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from edge.images import list_images, read_image
from edge.machines.machines import Devices
from edge.machines.settings import OutputSettings
from edge.node.boards.tracked_board import State
from edge.node.service import REAL_CLOCKS, serve
from edge.recipe import load_recipe
from edge.simulator.line import virtual_settings
from edge.simulator.virtual_node import SPEED_MM_S, VirtualNode
from edge.vision.evidence import PIXEL_MM
from firmware_io.serial_link import open_serial
from tests.support.fake_pins import FakeInputs, FakeOutputs

MARKER = OutputSettings(pin=23, at_mm=6000, pulse_ms=1)


def main(folder, count="18"):
    logging.disable(logging.INFO)
    boards = [read_image(path) for path in list_images([Path(folder)])]
    pins, switch, work, due_mm = FakeOutputs(time.monotonic_ns), FakeInputs(arm=False), threading.Event(), []
    with tempfile.TemporaryDirectory() as state:
        settings = virtual_settings(state=state, marker=MARKER)
        devices = Devices(lambda *_: switch, lambda *_: pins, lambda _: open_serial)
        with contextlib.closing(
            VirtualNode(settings, [load_recipe("clear-blanks")], REAL_CLOCKS, open_serial, devices)
        ) as node:

            def note(board):
                if board.state is State.DECIDED:
                    due_mm.extend(board.scan.lead_mm + cut + MARKER.at_mm for cut in board.decision.plan.cuts_mm)

            node.listeners.append(note)
            node.set_up(PIXEL_MM, work.set)
            conveyor = node.conveyor
            for bgr in itertools.islice(itertools.cycle(boards), int(count)):
                conveyor.lay(bgr)
            conveyor.poll(now_ns := time.monotonic_ns())
            start_ns = now_ns - conveyor.position_mm / SPEED_MM_S * 1e9

            turns = itertools.count()

            def going():
                switch.levels["arm"] = next(turns) > 100
                return conveyor.position_mm < conveyor.end_mm + MARKER.at_mm

            serve(node.node, conveyor.poll, work, going, lambda ns: (ns - start_ns) * SPEED_MM_S / 1e9 // 0.5 * 0.5)
            print(dict(node.node.machines.counters), "of", len(due_mm))
    at_mm = np.array([(ns - start_ns) * SPEED_MM_S / 1e9 for _, ns in pins.rises])
    due = np.array(sorted(due_mm))
    delays_ms = (at_mm - due[np.searchsorted(due, at_mm) - 1]) / SPEED_MM_S * 1000
    median, high, worst = np.percentile(delays_ms, (50, 99, 100))
    print(f"median {median:.2f} ms, 99% {high:.2f} ms, worst {worst:.2f} ms; {np.sum(delays_ms > 2.5)} over 5 mm")


if __name__ == "__main__":
    main(*sys.argv[1:])
