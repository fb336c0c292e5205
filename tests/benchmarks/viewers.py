"""A board's result latency while browsers poll the live page: `python -m tests.benchmarks.viewers`.

Timed by the wall clock, from a board's last strip to its plan. The viewers run in another process.
"""

import contextlib
import http.client
import json
import multiprocessing
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from edge import Inspector
from edge.cutting import optimiser
from edge.journal.writer import Journal
from edge.record import Record
from edge.synthetic.softwood import render_board
from edge.web.live_page import LivePage
from edge.web.view import NodeView

BOARDS, STRIP_ROWS, GAP_S = 200, 224, 0.05
CASES = {"no viewer": (0, 0), "20 viewers, once a second": (20, 1.0), "20 viewers, without pause": (20, 0.0)}


def view(address, pause_s, answered):
    def get(path):
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request("GET", path)
            body = connection.getresponse().read()
        answered.value += 1
        return body

    shown = []
    while True:
        boards = json.loads(get("/state"))["boards"]
        for path in "/top/levels", "/top/camera.jpg", "/top/focus.jpg", *set(boards).difference(shown):
            get(path)
        shown = boards
        time.sleep(pause_s)


def viewers(count, *args):
    for _ in range(count):
        threading.Thread(target=view, args=args).start()
    threading.Event().wait()


def latencies_ms(inspector, boards, journal):
    for i in range(BOARDS):
        bgr = boards[i % len(boards)].bgr
        inspector.begin(bgr.shape[1])
        for top in range(0, len(bgr), STRIP_ROWS):
            began_s = time.perf_counter()
            inspector.feed(bgr[top : top + STRIP_ROWS])
        found = inspector.finish()
        cuts = optimiser.plan(found.defects, found.length_mm, found.width_mm, inspector.recipe)
        yield 1000 * (time.perf_counter() - began_s)
        journal.add(Record.of(found, inspector.recipe, cuts, board_id=i), inspector.recipe, bgr[::4, ::4].copy())
        time.sleep(GAP_S)


def main():
    boards = [render_board(seed, length_mm=4800, width_mm=150) for seed in range(4)]
    inspector = Inspector(mm_per_px=boards[0].mm_per_px, threads=1)
    inspector.warm_up()
    optimiser.warm_up()
    state = NodeView("bench", "online", "softwood", (), {"boards": 0}, {"top": boards[0].bgr[1000:2088]})
    processes = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Journal(Path(folder))) as journal,
        contextlib.closing(LivePage("127.0.0.1", 0, journal, lambda: state)) as page,
    ):
        print(f"{'':28}{'median ms':>10}{'99% ms':>8}{'requests':>10}")
        for name, (count, pause_s) in CASES.items():
            answered = processes.RawValue("i")
            crowd = processes.Process(target=viewers, args=(count, urlsplit(page.url).netloc, pause_s, answered))
            crowd.start()
            time.sleep(1)
            median, worst = np.percentile(list(latencies_ms(inspector, boards, journal)), (50, 99))
            crowd.terminate()
            crowd.join()
            print(f"{name:28}{median:10.1f}{worst:8.1f}{answered.value:10}")


if __name__ == "__main__":
    main()
