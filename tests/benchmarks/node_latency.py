"""How soon a running node answers: `python -m tests.benchmarks.node_latency [FOLDER_OF_VSB_BOARDS] [BOARDS] [off]`.

The node has its real threads, journal and a pseudo-terminal, and the belt runs at 5 m/s. A controller in another
process asks for the status a hundred times a second. All times are by the wall clock. With `off`, the
journal keeps no working pictures.
"""

import contextlib
import itertools
import logging
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge.images import list_images, read_image
from edge.journal.settings import JournalSettings
from edge.node.boards.tracked_board import State
from edge.node.service import REAL_CLOCKS
from edge.recipe import load_recipe
from edge.simulator.line import InputBoard, virtual_settings
from edge.simulator.real_port import RealPortNode
from edge.simulator.virtual_node import VirtualNode
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from firmware_io import commands as c
from firmware_io.protocol.ascii.lines import encode
from firmware_io.serial_link import PortSettings, open_serial
from tests.support.nodes import Plc
from tests.support.ptys import Pty

SPEED_MM_S, PITCH_S = 5000, 1.1


def show(name, times_s):
    median, high, worst = 1000 * np.percentile(times_s, (50, 99, 100))
    print(f"{name:24}{len(times_s):7} times: median {median:.1f} ms, 99% {high:.1f} ms, worst {worst:.1f} ms")


def control(pty, count):
    plc, waits_s = Plc(pty), []
    boot = plc.go_online()
    for board_id in range(count + 1):
        if board_id < count:
            plc.until(lambda n=board_id: c.Announce(boot, n, n, 1500), c.Done)
        due_s = time.monotonic() + PITCH_S
        while time.monotonic() < due_s:
            asked_s = time.perf_counter()
            pty.write(encode(b">", 1, 99_999, c.GetStatus()))
            pty.read(wait_s=1)  # After a stall, a node does not answer. That counts as this whole wait.
            waits_s.append(time.perf_counter() - asked_s)
            time.sleep(0.01)
        if isinstance(result := plc.ask(c.GetResult()), c.Result):
            plc.ask(c.Acknowledge(boot, result.number))
    show("status reply", waits_s)


class TimedNode(VirtualNode):
    """Notes when the frame that ended each board was handed to the node, and when its result was ready."""

    def set_up(self, *args):
        super().set_up(*args)
        self.conveyor.speed_mm_s, self.waits_s, self.frame_ns = SPEED_MM_S, [], {}
        advance = self.node.worker._scanner.advance

        def noting(sensed, now_ns):
            events = advance(sensed, now_ns)
            self.frame_ns |= {event.lead_mm: now_ns for event in events if hasattr(event, "tail_mm")}
            return events

        self.node.worker._scanner.advance = noting

    def _note(self, board):
        if board.state is State.DECIDED and board.decision.plan.cuts_mm:
            self.waits_s.append((time.monotonic_ns() - self.frame_ns[board.scan.lead_mm]) / 1e9)
        super()._note(board)


def main(folder=None, count=200, working_pictures="on"):
    pictures = [read_image(path) for path in list_images([Path(folder)])] if folder else []
    pictures = pictures or [render_board(seed, length_mm=4800, width_mm=150).bgr for seed in range(8)]
    inputs = itertools.islice((InputBoard([bgr], PIXEL_MM) for bgr in itertools.cycle(pictures)), int(count))
    processes = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Pty(Path(scratch) / "port")) as pty:
        controller = processes.Process(target=control, args=(pty, int(count)), daemon=True)
        controller.start()
        port = PortSettings(port=str(pty.path), shared_bus=True)
        settings = virtual_settings(state=scratch, controller=port, deadline_mm=8000)
        settings = replace(settings, threads=2)  # as on a node
        settings = replace(settings, journal=JournalSettings(working_pictures=working_pictures != "off"))
        with contextlib.closing(TimedNode(settings, [load_recipe("softwood")], REAL_CLOCKS, open_serial)) as node:
            RealPortNode(node, inputs, PIXEL_MM).run(lambda outcome: None)
            controller.join()
            show("last frame to result", node.waits_s)


if __name__ == "__main__":
    logging.disable()
    main(*sys.argv[1:])
