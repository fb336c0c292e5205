"""Rendered boards with four faces that agree: one log's colour and rings, and knots and splits that pass through."""

import numpy as np
from numpy.random import Generator

from edge.board import Face
from edge.synthetic import defects as draw
from edge.synthetic.brush import log_uniform
from edge.synthetic.softwood import RenderedBoard, Scene, place_knots, spruce_tone
from edge.vision.evidence import PIXEL_MM

_LEAST_DEPTH_MM = 5  # of the pith under a face, which then does not show it
_ARRIS_KNOTS_A_METRE = 0.8
# Each arris as two faces, with the side of each one's picture on which it lies: 0 for the left and 1 for the right.
_ARRISES = (
    ((Face.TOP, 0), (Face.LEFT, 1)),
    ((Face.TOP, 1), (Face.RIGHT, 0)),
    ((Face.BOTTOM, 0), (Face.RIGHT, 1)),
    ((Face.BOTTOM, 1), (Face.LEFT, 0)),
)


def render_faces(
    seed: int, *, length_mm: float | None = None, width_mm: float | None = None, thickness_mm: float | None = None
) -> dict[Face, RenderedBoard]:
    """Each as its camera sees it, with its truth in its own picture's millimetres."""
    rng = np.random.default_rng(seed)
    usual_mm = rng.uniform(3050, 4950), float(rng.choice([100, 125, 150, 150])), float(rng.choice([25, 38, 50]))
    length_mm, width_mm, thickness_mm = length_mm or usual_mm[0], width_mm or usual_mm[1], thickness_mm or usual_mm[2]
    scenes = {face: Scene(rng, length_mm, thickness_mm if face.is_edge else width_mm) for face in Face}
    _share_rings(scenes, width_mm, thickness_mm)
    tone, poor = spruce_tone(rng), rng.random()
    knots, cracks = _knots(rng, scenes, poor), _cracks(rng, scenes[Face.TOP], poor)
    for face, scene in scenes.items():
        bgr, wood, (rows, columns) = scene.bgr[scene.board], scene.face[scene.board], scene.timber.shape
        for knot in knots[face]:
            scene.timber.flow_round(knot.x_px, knot.y_px, knot.radius_mm)
        scene.timber.shade(tone, bgr)
        for x_px, y_px, crack_mm in cracks[face]:
            scene.note("crack", draw.crack(bgr, wood, rng, x_px, y_px, crack_mm))
        for _ in range(0 if face.is_edge else rng.poisson(0.4 + poor)):
            x_px, y_px = rng.uniform(0.1, 0.9, 2) * (columns, rows)
            scene.note("resin", draw.resin(bgr, wood, rng, x_px, y_px, log_uniform(rng, 18, 55)))
        for knot in knots[face]:
            scene.note(knot.kind, draw.knot(bgr, wood, rng, knot))
    return {face: scene.finish() for face, scene in scenes.items()}


def _share_rings(scenes: dict[Face, Scene], width_mm: float, thickness_mm: float) -> None:
    """The top's pith, as it lies across each other face and under it."""
    top = scenes[Face.TOP].timber
    for face, across_mm, under_mm in (
        (Face.BOTTOM, width_mm - top.pith_mm, thickness_mm - top.depth_mm),
        (Face.LEFT, thickness_mm - top.depth_mm, top.pith_mm),
        (Face.RIGHT, top.depth_mm, width_mm - top.pith_mm),
    ):
        timber = scenes[face].timber
        timber.pith_mm, timber.depth_mm = across_mm, np.hypot(under_mm, _LEAST_DEPTH_MM)
        timber.ring_mm, timber.contrast, timber.latewood_share = top.ring_mm, top.contrast, top.latewood_share


def _knots(rng: Generator, scenes: dict[Face, Scene], poor: float) -> dict[Face, list[draw.Knot]]:
    timber = scenes[Face.TOP].timber
    rows, columns = timber.shape
    on_top = place_knots(rng, timber, poor)
    behind = [
        knot._replace(x_px=columns - knot.x_px, radius_mm=knot.radius_mm * rng.uniform(0.6, 1)) for knot in on_top
    ]
    knots = {Face.TOP: on_top, Face.BOTTOM: behind, Face.LEFT: [], Face.RIGHT: []}
    for _ in range(rng.poisson(_ARRIS_KNOTS_A_METRE * rows * PIXEL_MM[1] / 1000)):
        y_px, kind = rng.uniform(0.15, 0.85) * rows, "dead_knot" if rng.random() < 0.4 * poor else "sound_knot"
        radius_mm = min(log_uniform(rng, 7, 10 + 10 * poor), 0.45 * scenes[Face.LEFT].timber.across_mm[-1])
        for face, side in _ARRISES[rng.integers(len(_ARRISES))]:
            inset_px = 0.4 * radius_mm / PIXEL_MM[0]
            x_px = scenes[face].timber.shape[1] - inset_px if side else inset_px
            knots[face].append(draw.Knot(kind, x_px, y_px, radius_mm))
    return knots


def _cracks(rng: Generator, top: Scene, poor: float) -> dict[Face, list[tuple[float, float, float]]]:
    """Each as its middle's column and row, and its length. Some are checks in one face, and some go through."""
    rows, columns = top.timber.shape
    cracks: dict[Face, list[tuple[float, float, float]]] = {face: [] for face in Face}
    for _ in range(rng.poisson(1.8 * poor)):
        x_px, y_px, length_mm = rng.uniform(0.2, 0.8) * columns, rng.uniform(0, rows), log_uniform(rng, 90, 700)
        for face in ((Face.TOP,), (Face.BOTTOM,), (Face.TOP, Face.BOTTOM))[rng.integers(3)]:
            cracks[face].append((x_px if face is Face.TOP else columns - x_px, y_px, length_mm))
    return cracks
