"""A conveyor wired to a scanner, and an inspector that keeps what it is given."""

import cv2
import numpy as np
from msgspec.structs import replace

from edge.board import Inspection, Status
from edge.scan.events import Began, Ended, Gap
from edge.scan.optics.correction import load_optics
from edge.scan.scanner import Scanner
from edge.simulator.conveyor import Conveyor

SCALE = (1.0, 1.0)
MS = 1_000_000


def plank(length_px=1500, seed=0, width_px=96, belt_px=10):
    """Textured wood on a dark belt; no two rows are alike."""
    picture = np.full((length_px + 2 * belt_px, width_px, 3), (24, 24, 18), np.uint8)
    texture = np.random.default_rng(seed).integers(-15, 16, (length_px, width_px - 16, 1))
    picture[belt_px : belt_px + length_px, 8:-8] = np.array((120, 170, 210)) + texture
    return picture


def wood_of(picture):
    return picture[picture[:, picture.shape[1] // 2, 2] > 100]


class Keeper:
    """Stands in for the inspector, so that a test can see which pixels reached it."""

    def __init__(self):
        self.pictures = []

    def begin(self, width_px):
        self._strips = []

    def feed(self, bgr, near_end):
        self._strips.append(bgr.copy())

    def finish(self):
        return self.inspect(np.concatenate(self._strips))

    def take_picture(self, found):
        return None

    def inspect(self, bgr):
        self.pictures.append(bgr)
        x, y, width, height = cv2.boundingRect((bgr[:, :, 2] > 100).astype(np.uint8))
        if not height:
            return Inspection(Status.NO_BOARD)
        return Inspection(Status.OK, length_mm=height, board_px=(x, y, x + width, y + height))


class Rig:
    """`meddle(sensed)` may change what the devices say before the scanner hears it."""

    def __init__(self, inspector=None, scale=SCALE, photocell=False, camera=(), belt=(), **conveyor):
        self.conveyor = Conveyor(scale, **conveyor)
        self.inspector = inspector or Keeper()
        settings = replace(self.conveyor.camera, **dict(camera))
        belt = replace(self.conveyor.belt, photocell="virtual" * photocell, **dict(belt))
        self.scanner = Scanner(settings, belt, load_optics(settings), self.inspector)
        self.meddle = lambda sensed: sensed
        self.now_ns, self.events, self.faults, self._photocell = 0, [], set(), photocell

    def step(self, step_ns=25 * MS):
        self.now_ns += step_ns
        sensed = self.conveyor.poll(self.now_ns)
        sensed = self.meddle(sensed if self._photocell else sensed._replace(photocell=()))
        self.events += self.scanner.advance(sensed, self.now_ns)
        self.faults |= self.scanner.faults.keys()

    def wait(self, seconds, step_ns=25 * MS):
        for _ in range(round(seconds * 1e9 / step_ns)):
            self.step(step_ns)

    def run_to(self, position_mm):
        while self.conveyor.position_mm < position_mm:
            self.step()

    def finish(self):
        """Run the last board out, and give every `Ended`."""
        self.run_to(self.conveyor.end_mm + 2000)
        events = [event for event in self.events if not isinstance(event, Gap)]
        assert [type(event) for event in events] == [Began, Ended] * (len(events) // 2)
        return events[1::2]

    def statuses(self):
        return [ended.status for ended in self.finish()]
