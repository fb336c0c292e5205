"""A belt that carries stored pictures past a camera, a photocell and an encoder."""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from edge.board import Scale
from edge.scan.board_finder import GRID_ROWS
from edge.scan.events import Sensed
from edge.scan.settings import BeltSettings, CameraSettings
from edge.vision.outline.pictures import wood_rows
from firmware_io.cameras.frame import Frame

FrameFault = Literal["lost", "late", "frozen", "frozen_pixels", "unplugged"]
FRAME_FAULTS: tuple[FrameFault, ...] = get_args(FrameFault)

RUN_UP_MM = 1000
_KEPT_MM = 2500  # behind the camera, for a belt that runs back
_BELT_BGR = (24, 24, 18)
_PLAIN_BELT_MM = 15  # Nearer to an end, a row may hold splinters or the end's glow.
_UNLIKE_BELT_LEVELS = 40
_BARE_SAMPLES = 32
_GRAIN_ROWS = 1009  # a prime, so that no two frames of empty belt in a row are alike


@dataclass(eq=False, slots=True)
class BeltSpan:
    """A picture on the belt. `lead_mm` and `tail_mm` are its wood's ends, or its own if it shows none."""

    top_mm: float
    lead_mm: float
    tail_mm: float


@dataclass(slots=True)
class _LaidPicture:
    span: BeltSpan
    pixels: np.ndarray
    top_row: int
    end_row: int
    belt: np.ndarray  # one row
    unknown_rows: list[int]  # where the picture cuts its board off, so that no frame can be made


class Conveyor:
    """Stands in for `Sensors`. Set `speed_mm_s` to stop the belt, reverse it or change its speed."""

    def __init__(
        self,
        mm_per_px: Scale,
        speed_mm_s: float = 2000.0,
        frames_per_s: float = 20.0,
        view_mm: float = 320.0,
        start_ns: int = 0,
    ) -> None:
        self.camera = CameraSettings(frames_per_s=frames_per_s, mm_per_px=mm_per_px)
        self.belt = BeltSettings(encoder="virtual", mm_per_count=1.0, photocell="virtual", speed_mm_s=abs(speed_mm_s))
        self.speed_mm_s = speed_mm_s
        self.position_mm = self.end_mm = 0.0
        self._mm_per_px, self._along_mm = mm_per_px, mm_per_px[1]
        self._height = max(round(view_mm / self._along_mm), 2)
        self._now_ns = self._exposure_ns = start_ns
        self._pictures: deque[_LaidPicture] = deque()
        self._bare = np.full((1, 64, 3), _BELT_BGR, np.uint8)
        self._grain = np.random.default_rng(0).integers(0, 2, (_GRAIN_ROWS, 1), np.uint8)
        self._blocked = False
        self._faults: deque[FrameFault] = deque()
        self._on_the_way: deque[tuple[int, Frame]] = deque()  # by the time that each arrives
        self._last: Frame | None = None
        self._unplugged = False

    def lay(
        self, bgr: np.ndarray, gap_mm: float = 400.0, lead_mm: float | None = None, on_grid: bool = False
    ) -> BeltSpan:
        """Put an upright picture behind the last one, or with its wood beginning at `lead_mm`.

        `on_grid` moves it a little from there, so that it is inspected exactly as its file is.
        """
        top_mm = max(self.end_mm + max(gap_mm, self.least_gap_mm(bgr)), self.position_mm + RUN_UP_MM)
        top_row = math.ceil(top_mm / self._along_mm / GRID_ROWS) * GRID_ROWS
        wood = wood_rows(bgr, self._mm_per_px)
        if lead_mm is not None:
            top_row = round(lead_mm / self._along_mm) - int(wood.argmax())
            top_row = round(top_row / GRID_ROWS) * GRID_ROWS if on_grid else top_row
        end_row = top_row + len(bgr)
        lead_row, tail_row = top_row + int(wood.argmax()), end_row - int(wood[::-1].argmax())
        span = BeltSpan(top_row * self._along_mm, lead_row * self._along_mm, tail_row * self._along_mm)
        belt, cut_off = _surroundings(bgr, wood, round(_PLAIN_BELT_MM / self._along_mm))
        unknown_rows = list(itertools.compress((top_row, end_row - 1), cut_off))
        self._pictures.append(_LaidPicture(span, bgr, top_row, end_row, belt, unknown_rows))
        self.end_mm = end_row * self._along_mm
        return span

    def least_gap_mm(self, bgr: np.ndarray) -> float:
        """The camera's width can change only between two pictures that no frame shows both of."""
        other_width = self._pictures and self._pictures[-1].pixels.shape[1] != bgr.shape[1]
        return 2 * self._height * self._along_mm if other_width else 0.0

    def take_off(self, span: BeltSpan) -> None:
        self._pictures = deque(picture for picture in self._pictures if picture.span is not span)

    def strike(self, fault: FrameFault, frames: int) -> None:
        self._faults += [fault] * frames

    def poll(self, now_ns: int) -> Sensed:
        positions = [(self._now_ns, self.position_mm)]
        photocell = self._beam(now_ns)
        while self._exposure_ns <= now_ns:
            positions.append(self._move_to(self._exposure_ns))
            self._expose()
            self._exposure_ns += self.camera.period_ns
        positions.append(self._move_to(now_ns))
        while self._pictures and self._pictures[0].end_row * self._along_mm < self.position_mm - _KEPT_MM:
            self._pictures.popleft()
        frames = []
        while self._on_the_way and self._on_the_way[0][0] <= now_ns:
            frames.append(self._on_the_way.popleft()[1])
        return Sensed(frames, positions, photocell, "the camera is unplugged" if self._unplugged else "")

    def _move_to(self, time_ns: int) -> tuple[int, float]:
        self.position_mm += self.speed_mm_s * (time_ns - self._now_ns) / 1e9
        self._now_ns = time_ns
        return time_ns, self.position_mm

    def _beam(self, until_ns: int) -> list[tuple[int, bool]]:
        start_mm = self.position_mm + self.belt.photocell_mm
        end_mm = start_mm + self.speed_mm_s * (until_ns - self._now_ns) / 1e9
        least_mm, most_mm = min(start_mm, end_mm), max(start_mm, end_mm)
        laid = [picture.span for picture in self._pictures]
        spans = [(span.lead_mm, span.tail_mm) for span in laid if span.lead_mm <= most_mm and least_mm < span.tail_mm]
        if not spans and not self._blocked:
            return []
        changes = []
        if any(lead <= start_mm < tail for lead, tail in spans) != self._blocked:  # A board was taken off.
            changes.append((self._now_ns, not self._blocked))
        changes += sorted(
            (self._now_ns + round((edge - start_mm) / self.speed_mm_s * 1e9), (edge == span[0]) == (end_mm > start_mm))
            for span in spans
            for edge in span
            if least_mm < edge <= most_mm
        )
        self._blocked = changes[-1][1] if changes else self._blocked
        return changes

    def _expose(self) -> None:
        fault = self._faults.popleft() if self._faults else None
        self._unplugged = fault == "unplugged"
        if fault in ("frozen", "frozen_pixels") and self._last:
            frame = self._last if fault == "frozen" else Frame(self._last.pixels, self._now_ns)
        elif fault in ("lost", "unplugged") or (pixels := self._view()) is None:
            return
        else:
            frame = Frame(pixels, self._now_ns)
        periods = 1 + len(self._faults) % 4 if fault == "late" else 0
        self._last = frame
        self._on_the_way.append((self._now_ns + periods * self.camera.period_ns, frame))

    def _view(self) -> np.ndarray | None:
        middle = round(self.position_mm / self._along_mm)
        top = middle - self._height // 2
        end = top + self._height
        shown = [picture for picture in self._pictures if picture.top_row < end and picture.end_row > top]
        if any(top <= row < end for picture in shown for row in picture.unknown_rows):
            return None
        if shown and shown[0].top_row <= top and end <= shown[0].end_row:
            return shown[0].pixels[top - shown[0].top_row : end - shown[0].top_row]
        if self._pictures:
            self._bare = min(self._pictures, key=lambda p: max(p.top_row - middle, middle - p.end_row)).belt
        grain = self._grain[np.arange(top, end) % _GRAIN_ROWS]
        view = np.concatenate([self._bare, self._bare ^ 1])[grain[:, 0]]
        for picture in shown:
            first, last = max(top, picture.top_row), min(end, picture.end_row)
            view[first - top : last - top] = picture.pixels[first - picture.top_row : last - picture.top_row]
        return np.asarray(view)


def _surroundings(bgr: np.ndarray, wood: np.ndarray, plain_rows: int) -> tuple[np.ndarray, list[bool]]:
    """A row of belt to lay round a picture, and whether its top and its bottom cut the board off."""
    side = min(np.median(bgr[:, (0, -1)], axis=0), key=lambda colour: colour[2] - colour[0])  # the less warm one

    def board_px(rows: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(rows - side).max(axis=-1) > _UNLIKE_BELT_LEVELS).sum(axis=-1))

    # An end lies where half of the board's width has begun. A corner or a splinter may reach further.
    middle = bgr[(wood.argmax() + len(wood) - wood[::-1].argmax()) // 2]
    cut_off = [bool(wood[end] and 2 * board_px(bgr[end]) >= board_px(middle)) for end in (0, -1)]
    if not (wood[:plain_rows].any() and wood[-plain_rows:].any()):
        # A median, so that no chip or roller is drawn out along the belt.
        bare = np.flatnonzero(~wood)
        return np.median(bgr[bare[:: len(bare) // _BARE_SAMPLES + 1]], axis=0, keepdims=True).astype(np.uint8), cut_off
    return np.full_like(bgr[:1], _BELT_BGR if any(cut_off) else side), cut_off
