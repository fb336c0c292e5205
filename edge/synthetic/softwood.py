"""Rendered softwood boards on a dark belt, with their truth. They exercise the line; they prove no accuracy."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from edge.board import BoxPx, Defect, Scale
from edge.synthetic import defects as draw
from edge.synthetic.brush import log_uniform, noise, wander
from edge.synthetic.paint import PAINTERS
from edge.synthetic.timber import Timber
from edge.vision.evidence import PIXEL_MM

BELT_BGR = (24, 24, 18)
BELT_PX = (36, 60)  # to each side of the board, and before and after it
# The share of boards with each painted kind, and how long a stretch of the board it may take.
_PAINTED = {"blue_stain": (0.2, 1000), "wane": (0.12, 900), "rot": (0.08, 600), "insect_hole": (0.08, 300)}


@dataclass(frozen=True, slots=True)
class RenderedBoard:
    """A board that runs down its picture, leading end first."""

    bgr: np.ndarray
    board_px: BoxPx
    defects: tuple[Defect, ...]
    ring_waves: tuple[BoxPx, ...] = ()
    mm_per_px: Scale = PIXEL_MM

    @property
    def width_mm(self) -> float:
        return (self.board_px[2] - self.board_px[0]) * self.mm_per_px[0]

    @property
    def length_mm(self) -> float:
        return (self.board_px[3] - self.board_px[1]) * self.mm_per_px[1]


class Scene:
    """A belt with room for one board, and the truth of what has been drawn there."""

    def __init__(self, rng: Generator, length_mm: float, width_mm: float) -> None:
        rows, columns = round(length_mm / PIXEL_MM[1]), round(width_mm / PIXEL_MM[0])
        left, top = BELT_PX
        shape = rows + 2 * top, columns + 2 * left
        belt = (np.array(BELT_BGR) + 1.5 * noise(rng, (97, shape[1]), 0.8, 3)[..., None]).astype(np.uint8)
        self.bgr = np.resize(belt, (*shape, 3))
        self.face = np.zeros(shape, bool)
        self.board = slice(top, top + rows), slice(left, left + columns)
        self.face[self.board] = True
        self.timber = Timber(rng, rows, columns)
        self._defects: list[Defect] = []

    def note(self, kind: str, drawn: draw.Drawn) -> None:
        """Add to the truth what was drawn in a window of the board."""
        (down, over), mask = drawn
        x, y, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
        if columns:
            box = np.array([x, y, x + columns, y + rows]) + (over.start, down.start) * 2
            box_mm, box_px = (box * (PIXEL_MM * 2)).round(1).tolist(), (box + BELT_PX * 2).tolist()
            area_mm2 = round(int(mask.sum()) * PIXEL_MM[0] * PIXEL_MM[1], 1)
            self._defects.append(Defect(kind, tuple(box_mm), area_mm2, 1.0, tuple(box_px)))

    def finish(self, ring_waves: tuple[BoxPx, ...] = ()) -> RenderedBoard:
        down, over = self.board
        defects = tuple(sorted(self._defects, key=lambda defect: defect.box_mm[1]))
        return RenderedBoard(self.bgr, (over.start, down.start, over.stop, down.stop), defects, ring_waves)


def place_knots(rng: Generator, timber: Timber, poor: float) -> list[draw.Knot]:
    """Branches grow in whorls. A poorer log has more and thicker ones, and more of them dead."""
    knots: list[draw.Knot] = []
    width_mm = float(timber.across_mm[-1])
    whorl_mm = rng.uniform(60, 500)
    while whorl_mm < timber.along_mm[-1] - 60:
        lanes = 2 if width_mm > 110 and rng.random() < 0.1 + 0.5 * poor else 1
        for lane in range(lanes):
            radius_mm = min(log_uniform(rng, 3, 8 + 14 * poor), width_mm / lanes / 3.5)
            room_mm = width_mm / lanes / 2 - 1.5 * radius_mm
            x_mm = (lane + 0.5) * width_mm / lanes + rng.uniform(-room_mm, room_mm)
            kind = "dead_knot" if rng.random() < 0.15 + 0.35 * poor else "sound_knot"
            knots.append(
                draw.Knot(kind, x_mm / PIXEL_MM[0], (whorl_mm + rng.uniform(-25, 25)) / PIXEL_MM[1], radius_mm)
            )
        whorl_mm += rng.uniform(300, 750)
    return knots


def _make_waves(rng: Generator, timber: Timber) -> tuple[BoxPx, ...]:
    """Let the face cut slantwise through broad rings, so that each comes up as a wave. Returns their boxes."""
    rows, columns = timber.shape
    timber.even_rings, timber.contrast, timber.latewood_share = True, rng.uniform(0.22, 0.36), rng.uniform(0.3, 0.5)
    timber.bulge_mm *= 0.25
    pitch_mm = log_uniform(rng, 55, 140) * np.exp(0.2 * wander(rng, rows, 250)[:, 0])
    depth_mm = rng.uniform(18, 40) + np.cumsum(timber.ring_mm * PIXEL_MM[1] / pitch_mm)
    timber.depth_mm = depth_mm if rng.random() < 0.5 else depth_mm[::-1]
    # A wave runs from the tip of one ring to the tip of the next.
    tips = np.flatnonzero(np.diff(timber.depth_mm // timber.ring_mm))
    boxes = []
    for y0, y1 in itertools.pairwise(tips.tolist()):
        half_mm = np.sqrt(abs(timber.depth_mm[y0] ** 2 - timber.depth_mm[y1] ** 2))
        sides = (timber.pith_mm[(y0 + y1) // 2] + np.array([-half_mm, half_mm])) / PIXEL_MM[0]
        x0, x1 = (np.clip(sides, 0, columns).astype(int) + BELT_PX[0]).tolist()
        boxes.append((x0, y0 + BELT_PX[1], x1, y1 + BELT_PX[1]))
    return tuple(boxes)


def _paint(rng: Generator, scene: Scene, kind: str, stretch_mm: float) -> None:
    rows = min(scene.timber.shape[0], int(stretch_mm / PIXEL_MM[1]))
    top = int(rng.integers(scene.timber.shape[0] - rows + 1))
    down = slice(BELT_PX[1] + top, BELT_PX[1] + top + rows)
    painted = scene.bgr[down].copy()
    mask = PAINTERS[kind](painted, scene.face[down], rng)[:, scene.board[1]]
    # A painter works on a frame, and may run off it; on a board that would leave a straight border.
    to_end = np.minimum(np.arange(rows), np.arange(rows)[::-1]).astype(np.float32)
    kept = np.ones(rows, np.float32) if kind == "insect_hole" else np.minimum(to_end / 90, 1)
    weights = np.repeat(kept[:, None], painted.shape[1], axis=1)
    scene.bgr[down] = cv2.blendLinear(painted, scene.bgr[down], weights, 1 - weights)
    mask &= kept[:, None] > 0.4
    window = slice(top, top + rows), slice(0, None)
    if kind == "insect_hole":
        count, labels = cv2.connectedComponents(mask.astype(np.uint8))
        for hole in range(1, count):
            scene.note(kind, (window, labels == hole))
    else:
        scene.note(kind, (window, mask))


def _add_defects(rng: Generator, scene: Scene, tone: np.ndarray, poor: float, with_pith: bool) -> None:
    timber, bgr, face = scene.timber, scene.bgr[scene.board], scene.face[scene.board]
    rows, columns = timber.shape
    knots = place_knots(rng, timber, poor)
    for knot in knots:
        timber.flow_round(knot.x_px, knot.y_px, knot.radius_mm)
    pith_at = rng.uniform(0.1, 0.9) * rows, log_uniform(rng, 250, 1400)
    if with_pith:
        draw.raise_pith(timber, *pith_at)
    timber.shade(tone, bgr)
    if with_pith:
        scene.note("pith", draw.pith(bgr, face, rng, timber, *pith_at))
    for _ in range(rng.poisson(1.8 * poor)):
        length_mm = log_uniform(rng, 90, 700)
        y_px = rng.uniform(0, rows) if rng.random() < 0.5 else rng.choice([0.03, 0.97]) * rows  # Ends dry first.
        scene.note("crack", draw.crack(bgr, face, rng, rng.uniform(0.2, 0.8) * columns, y_px, length_mm))
    for _ in range(rng.poisson(0.4 + poor)):
        x_px, y_px = rng.uniform(0.1, 0.9, 2) * (columns, rows)
        scene.note("resin", draw.resin(bgr, face, rng, x_px, y_px, log_uniform(rng, 18, 55)))
    for kind, (share, stretch_mm) in _PAINTED.items():
        if rng.random() < 2 * poor * share:
            _paint(rng, scene, kind, stretch_mm)
    for knot in knots:
        scene.note(knot.kind, draw.knot(bgr, face, rng, knot))


def spruce_tone(rng: Generator) -> np.ndarray:
    """Spruce as the shipped tables know it: the spread of the VSB frames' median colours."""
    return rng.uniform(200, 228) * np.array([rng.uniform(0.55, 0.595), rng.uniform(0.836, 0.85), 1])


def render_board(
    seed: int,
    *,
    length_mm: float | None = None,
    width_mm: float | None = None,
    clear: bool = False,
    ring_waves: bool = False,
) -> RenderedBoard:
    """The same board for the same arguments. A `clear` one has no defects; `ring_waves` gives it a bold figure."""
    rng = np.random.default_rng(seed)
    usual_length_mm, usual_width_mm = rng.uniform(3050, 4950), float(rng.choice([100, 125, 150, 150]))
    scene = Scene(rng, length_mm or usual_length_mm, width_mm or usual_width_mm)
    tone = spruce_tone(rng)
    waves = _make_waves(rng, scene.timber) if ring_waves else ()
    if clear:
        scene.timber.shade(tone, scene.bgr[scene.board])
    else:
        poor = rng.random()
        _add_defects(rng, scene, tone, poor, with_pith=not ring_waves and rng.random() < 0.5 * poor)
    return scene.finish(waves)
