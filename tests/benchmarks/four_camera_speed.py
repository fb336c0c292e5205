"""A node with four cameras, in real time: `python -m tests.benchmarks.four_camera_speed SHARED [BOARDS] [together]`.

Each camera gives 728x544 pixels of 0.4 mm, 60 times a second, through the node's own capture threads and a calibration.
The belt runs at 2 m/s, with a real board of 4.5 m every 5 m. The cameras stand one after another, or all `together`.
The figures hold the whole process: the journal, and the copy that stands in for each camera's driver.
"""

import contextlib
import itertools
import logging
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge.board import Face
from edge.journal.writer import Journal
from edge.node.boards.tracked_board import State
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.node import Node
from edge.node.service import REAL_CLOCKS, serve
from edge.node.settings import NodeSettings, load_recipes
from edge.scan import sensors
from edge.scan.events import Joined
from edge.scan.settings import BeltSettings, CameraSettings
from edge.vision.evidence import PIXEL_MM
from firmware_io.serial_link import open_serial
from tests.benchmarks.node_latency import show
from tests.benchmarks.node_memory import megabytes
from tests.support.lens_rig import PINHOLE
from tests.support.real_faces import belt_of, four_faces, whole_boards

SPEED_MM_S, LENGTH_MM, PITCH_MM, MM_PER_PX, FRAMES_PER_S = 2000, 4500, 5000, 0.4, 60
WIDTH_PX, HEIGHT_PX = PINHOLE.size_px
THICKNESS_MM = 50
TOP_MM_PER_PX = MM_PER_PX * (1 - THICKNESS_MM / PINHOLE.lens.translation_mm[2])  # The top is nearer to its camera.
OFFSETS_MM = {Face.TOP: 0, Face.LEFT: 300, Face.RIGHT: 550, Face.BOTTOM: 800}


def belt_loop(bgr, mm_per_px):
    """One pitch of belt, and a frame more. The board comes last."""
    board = cv2.resize(bgr, None, fx=PIXEL_MM[0] / mm_per_px, fy=PIXEL_MM[1] / mm_per_px)
    rows, left = round(PITCH_MM / mm_per_px), (WIDTH_PX - board.shape[1]) // 2
    loop = np.empty((rows + HEIGHT_PX, WIDTH_PX, 3), np.uint8)
    loop[:] = belt_of(bgr)
    loop += np.random.default_rng(0).integers(0, 2, (len(loop), 1, 1), np.uint8)
    loop[rows - len(board) : rows, left : left + board.shape[1]] = board
    loop[rows:] = loop[:HEIGHT_PX]
    return loop


def frames(loop, offset_mm):
    for number in itertools.count():
        travelled_mm = max(number * SPEED_MM_S / FRAMES_PER_S - 1000 - offset_mm, number % 2 * MM_PER_PX)
        top = round(travelled_mm % PITCH_MM / PITCH_MM * (len(loop) - HEIGHT_PX))
        yield loop[top : top + HEIGHT_PX].copy()


def run(folder, loops, count, offsets_mm):
    (folder / "lens.json").write_bytes(msgspec.json.encode(PINHOLE))
    calibration = str(folder / "lens.json")
    cameras = {f: CameraSettings(source=f, calibration=calibration, offset_mm=mm) for f, mm in offsets_mm.items()}
    belt = BeltSettings(source="speed", speed_mm_s=SPEED_MM_S, stated_thickness_mm=THICKNESS_MM)
    top = cameras.pop(Face.TOP)
    settings = NodeSettings(stage="bench", state=str(folder), camera=top, other_cameras=cameras, belt=belt)
    loaded = LoadedRecipes(settings, load_recipes(settings))
    loaded.warm_up()
    work, exposed_ns, waits_s, statuses, marks = threading.Event(), {}, [], Counter(), []

    def note(board):
        if board.state is State.DECIDED:
            statuses[str(board.decision.status)] += 1
            marks.append((time.monotonic(), time.process_time()))
            if board.decision.status == "ok":
                waits_s.append((time.monotonic_ns() - exposed_ns.pop(board.scan.lead_mm)) / 1e9)

    def noting(sensed, now_ns):
        events = advance(sensed, now_ns)
        for joined in (event for event in events if isinstance(event, Joined)):
            # The oldest frame of this turn, so that no wait is left out.
            taken_ns = (frame.time_ns for own in sensed.by_camera.values() for frame in own.frames)
            exposed_ns[joined.top.lead_mm] = min(taken_ns, default=now_ns)
        return events

    sensors._recorded_pictures = lambda camera: frames(loops[camera.source], camera.offset_mm)
    with contextlib.ExitStack() as stack:
        journal = stack.enter_context(contextlib.closing(Journal(folder)))
        node = stack.enter_context(
            contextlib.closing(Node(loaded, journal, REAL_CLOCKS, open_serial, work.set, [note]))
        )
        advance, node._scanner.advance = node._scanner.advance, noting
        devices = stack.enter_context(contextlib.closing(sensors.Sensors(top, belt, work.set, cameras)))
        serve(node, devices.poll, work, lambda: len(marks) <= count)
    wall_s, cpu_s = np.subtract(marks[count], marks[0])
    print(f"{dict(statuses)}; {cpu_s / wall_s:.2f} of one core")
    if waits_s:
        show("last frame to result", waits_s)
    pictures_mb = sum(loop.nbytes for loop in loops.values()) / 1e6
    print(f"{megabytes('VmHWM') - pictures_mb:.0f} MB at most, without the {pictures_mb:.0f} MB that the cameras play")


def main(shared, count=120, together=""):
    pictures = four_faces(whole_boards(Path(shared))[4], LENGTH_MM, THICKNESS_MM)
    loops = {face: belt_loop(pictures.pop(face), TOP_MM_PER_PX if face is Face.TOP else MM_PER_PX) for face in Face}
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), loops, int(count), dict.fromkeys(Face, 0) if together else OFFSETS_MM)


if __name__ == "__main__":
    logging.disable()
    main(*sys.argv[1:])
