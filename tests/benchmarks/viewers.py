"""A running node's result latency while people use its page: `python -m tests.benchmarks.viewers [BOARDS]`.

The node, the page's process and the journal are the real ones, as in `node_latency`. A crowd comes and goes every few
boards, so that both cases meet the same machine. It has 20 viewers, who each ask for the status five times a second and
for the shift, a search, the last board and the camera every second, and 200 connections that stall. It runs at the
lowest priority, since real viewers have processors of their own.
"""

import contextlib
import http.client
import itertools
import json
import logging
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from edge.node.boards.tracked_board import State
from edge.node.page.settings import PageSettings
from edge.node.service import REAL_CLOCKS, page_and_edits
from edge.recipe import load_recipe
from edge.simulator.line import InputBoard, virtual_settings
from edge.simulator.real_port import RealPortNode
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from firmware_io.serial_link import PortSettings, open_serial
from tests.benchmarks.node_latency import TimedNode, control, show
from tests.support.ptys import Pty

VIEWERS, STALLED, BOARDS_A_SPELL, PICTURES = 20, 200, 5, 5
STALLS = (
    b"",
    b"GET /api/sta",
    b"POST /api/sign-in HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{",
)


def view(port, present, waits_s, failures):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:

        def get(path):
            asked_s = time.perf_counter()
            connection.request("GET", f"/api/{path}")
            body = (response := connection.getresponse()).read()
            waits_s.append(time.perf_counter() - asked_s)
            if response.status > 204:
                raise OSError(body)
            return body

        try:
            for turn in itertools.takewhile(lambda _: present.is_set(), itertools.count()):
                last = json.loads(get("status"))["last_board"]
                if last and not turn % 5:
                    for path in "shift", "boards?limit=20", f"boards/{last}", f"boards/{last}/top.jpg":
                        get(path)
                    get("cameras/top/view.jpg")
                time.sleep(0.2)
        except OSError as error:
            failures.append(error)


def crowd(port, present, over):
    os.nice(19)
    waits_s, failures = [], []
    while not over.is_set():
        if present.wait(0.1):
            with contextlib.ExitStack() as stack:
                for start in itertools.islice(itertools.cycle(STALLS), STALLED):
                    stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(start)
                viewers = [
                    threading.Thread(target=view, args=(port, present, waits_s, failures)) for _ in range(VIEWERS)
                ]
                for step in threading.Thread.start, threading.Thread.join:
                    list(map(step, viewers))
    show("the page's answer", waits_s)
    print(f"requests that failed: {len(failures)}", *failures[:1])


def main(count=100):
    pictures = [render_board(seed, length_mm=4800, width_mm=150).bgr for seed in range(PICTURES)]
    inputs = itertools.islice((InputBoard([bgr], PIXEL_MM) for bgr in itertools.cycle(pictures)), int(count))
    processes = multiprocessing.get_context("fork")
    present, over, waits_s, cpu_s = processes.Event(), processes.Event(), defaultdict(list), defaultdict(list)
    with socket.create_server(("127.0.0.1", 0)) as free:
        page = PageSettings(port=free.getsockname()[1])
    decided, last_cpu_s = itertools.count(1), None

    def note(board):
        nonlocal last_cpu_s
        if board.state is State.DECIDED:
            case, now_s = "with the crowd" if present.is_set() else "with nobody", time.process_time()
            if last_cpu_s:
                waits_s[case] += node.waits_s
                cpu_s[case].append(now_s - last_cpu_s)
            node.waits_s, last_cpu_s = [], now_s
            (present.set if next(decided) // BOARDS_A_SPELL % 2 else present.clear)()

    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Pty(Path(scratch) / "port")) as pty:
        others = [
            processes.Process(target=control, args=(pty, int(count)), daemon=True),
            processes.Process(target=crowd, args=(page.port, present, over), daemon=True),
        ]
        for other in others:
            other.start()
        port = PortSettings(port=str(pty.path), shared_bus=True)
        settings = replace(virtual_settings(state=scratch, controller=port, deadline_mm=8000, page=page), threads=2)
        with contextlib.closing(TimedNode(settings, [load_recipe("softwood")], REAL_CLOCKS, open_serial)) as node:
            node.listeners.append(note)
            real_port = RealPortNode(node, inputs, PIXEL_MM)
            with page_and_edits(settings, node.journal, lambda: node.node):
                real_port.run(lambda outcome: None)
                over.set()
                present.clear()
                for other in others:
                    other.join()
    for case in waits_s:
        show(f"result, {case}", waits_s[case])
        show("  node's CPU a board", cpu_s[case])


if __name__ == "__main__":
    logging.disable()
    main(*sys.argv[1:])
