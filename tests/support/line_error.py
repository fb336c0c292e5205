"""How far a line's imperfect timing moves a board's ends and defects from where its whole picture has them."""

from typing import NamedTuple

import numpy as np

from edge.scan.events import Ended, Sensed
from edge.scan.optics.correction import load_optics
from edge.scan.scanner import Scanner
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.cameras.frame import Frame

SCALE = (0.2746, 0.6857)
_DIGITS = np.array([1024, 32, 1])  # dark enough to pass for belt
SPEED_MM_S, SWING = 2000, 0.2
_VIEW_ROWS, _MM_PER_COUNT, _START_MM, _STEP_NS = 224, 0.5, 1500, 50_000_000


class Errors(NamedTuple):
    """In mm. A controller cuts from the board's own end, so `rows` and `boxes` count from there."""

    lead: float
    tail: float
    rows: np.ndarray  # of every row of wood, and so of whatever lies on it
    boxes: np.ndarray  # see `box_errors`


class _Tracing:
    """Reads each row's number out of a column that `scan` adds, and passes the rest on to the inspector."""

    def __init__(self, inspector):
        self._inspector, self.numbers = inspector, []

    def begin(self, width_px):
        self.numbers = []
        self._inspector.begin(width_px - 1)

    def feed(self, bgr, near_end):
        self.numbers += (bgr[:, 1] @ _DIGITS).tolist()
        self._inspector.feed(np.delete(bgr, 1, axis=1), near_end)

    def finish(self):
        return self._inspector.finish()

    def take_picture(self, found):
        return self._inspector.take_picture(found)


def scan(picture, whole, inspector, source, seed):
    """Carry a picture past a camera of 60 frames/s whose stamps are out by 1 ms (one standard deviation).

    The speed swings by 20% either way, every 2 to 4 s. The controller's messages come every 100 ms, up to 10 ms off.
    Gives the board's status and, if it was inspected, how far it differs from the inspection `whole`.
    """
    random = np.random.default_rng(seed)
    turn, phase = 2 * np.pi / random.uniform(2, 4), random.uniform(0, 2 * np.pi)

    def position_mm(time_ns):
        return SPEED_MM_S * (time_ns / 1e9 + SWING / turn * (np.sin(turn * time_ns / 1e9 + phase) - np.sin(phase)))

    camera, belt = CameraSettings(mm_per_px=SCALE), BeltSettings(source=source, speed_mm_s=SPEED_MM_S)
    picture = np.insert(picture, 1, np.arange(len(picture))[:, None] // _DIGITS % 32, axis=1)
    tracing = _Tracing(inspector)
    scanner, events = Scanner(camera, belt, load_optics(camera), tracing), []
    for now_ns in range(_STEP_NS, 5_000_000_000, _STEP_NS):
        frames, positions = [], [(0, 0.0)] if now_ns == _STEP_NS and source == "speed" else []
        for time_ns in range(now_ns - _STEP_NS + (-(now_ns - _STEP_NS)) % camera.period_ns, now_ns, camera.period_ns):
            top = round((position_mm(time_ns) - _START_MM) / SCALE[1]) - _VIEW_ROWS // 2
            pixels = picture.take(np.arange(top, top + _VIEW_ROWS), axis=0, mode="clip")
            frames.append(Frame(pixels, time_ns + round(random.normal(0, 1e6))))
        if source == "encoder":
            times_ns = np.arange(now_ns - _STEP_NS, now_ns, 250_000)
            counted_mm = position_mm(times_ns) // _MM_PER_COUNT * _MM_PER_COUNT
            positions = list(zip(times_ns.tolist(), counted_mm.tolist(), strict=True))
        elif source == "controller" and now_ns % 100_000_000 == 0:
            scanner.report_position(round(position_mm(now_ns + random.uniform(-1e7, 1e7))), now_ns)
        events += scanner.advance(Sensed(frames, positions), now_ns)
    [ended] = [event for event in events if isinstance(event, Ended)]
    if not ended.inspection:
        return ended.status, None
    (_, top, _, bottom), (_, first, _, end) = whole.board_px, ended.inspection.board_px
    lead, tail = ended.lead_mm - _START_MM - top * SCALE[1], ended.tail_mm - _START_MM - bottom * SCALE[1]
    rows = (np.arange(end - first) - np.array(tracing.numbers[first:end]) + top) * SCALE[1]
    return ended.status, Errors(lead, tail, rows, box_errors(ended.inspection, whole))


def box_errors(found, whole):
    """For each defect of `whole`, how far the middle of its twin is from it along the board; NaN if it has none.

    A twin is of the same kind and size, and at the same place across. Faint defects come and go, and long ones
    break up differently, when a picture moves by a single row; those have none.
    """
    errors = []
    for defect in whole.defects:
        x0, y0, x1, y1 = defect.box_mm
        boxes = [each.box_mm for each in found.defects if each.kind == defect.kind]
        twins = [b for b in boxes if max(abs(b[0] - x0), abs(b[2] - x1), abs(b[3] - b[1] - y1 + y0)) < 5]
        apart = min(((b[1] + b[3] - y0 - y1) / 2 for b in twins), key=abs, default=np.nan)
        errors.append(apart if abs(apart) < 50 else np.nan)
    return np.array(errors)
