"""How far a line's imperfect timing moves a board's ends and defects from where its whole picture has them."""

from typing import NamedTuple

import numpy as np

from edge.scan.events import Ended, Sensed
from edge.scan.optics import load_optics
from edge.scan.scanner import Scanner
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.frame import Frame

SCALE = (0.2746, 0.6857)
SPEED_MM_S, SWING = 2000, 0.2
_VIEW_ROWS, _MM_PER_COUNT, _START_MM, _STEP_NS = 224, 0.5, 1500, 50_000_000


class Errors(NamedTuple):
    """In mm. A controller cuts from the board's own end, so `length` and `defects` count from there."""

    lead: float
    tail: float
    length: float
    defects: np.ndarray  # of each box's two ends, for the defects that both inspections have


def scan(picture, inspector, source, seed):
    """Carry a picture past a camera of 60 frames/s whose stamps are out by 1 ms (one standard deviation).

    The speed swings by 20% either way, every 2 to 4 s. The controller's messages come every 100 ms, up to 10 ms off.
    """
    random = np.random.default_rng(seed)
    turn, phase = 2 * np.pi / random.uniform(2, 4), random.uniform(0, 2 * np.pi)

    def position_mm(time_ns):
        return SPEED_MM_S * (time_ns / 1e9 + SWING / turn * (np.sin(turn * time_ns / 1e9 + phase) - np.sin(phase)))

    camera, belt = CameraSettings(mm_per_px=SCALE), BeltSettings(source=source, speed_mm_s=SPEED_MM_S)
    scanner, events = Scanner(camera, belt, load_optics(camera), inspector), []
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
    return ended


def errors_of(ended, whole):
    """Each defect of the whole picture is paired with the likeliest of the same kind and place across."""
    _, top, _, bottom = whole.board_px
    along = []
    for defect in whole.defects:
        x0, y0, x1, y1 = defect.box_mm
        boxes = [d.box_mm for d in ended.inspection.defects if d.kind == defect.kind]
        alike = [(b[1] - y0, b[3] - y1) for b in boxes if abs(b[0] - x0) + abs(b[2] - x1) < 5]
        along.append(min(alike, key=lambda ends: abs(sum(ends)), default=(np.nan, np.nan)))
    lead, tail = ended.lead_mm - _START_MM - top * SCALE[1], ended.tail_mm - _START_MM - bottom * SCALE[1]
    return Errors(lead, tail, tail - lead, np.array(along).reshape(-1, 2))
