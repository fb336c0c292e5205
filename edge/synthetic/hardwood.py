"""Rendered hardwood with sapwood, knots and dirt."""

import cv2
import numpy as np

from edge.synthetic import defects as draw
from edge.synthetic.brush import Brush, log_uniform, noise, ramp, wander
from edge.synthetic.paint import PAINTERS
from edge.synthetic.softwood import RenderedBoard, Scene
from edge.vision.evidence import PIXEL_MM

# Heartwood's BGR, sapwood's, and how dark the pores are. Judged by eye for a lamp like the softwood's.
SPECIES = {
    "cherry": ((82, 124, 178), (130, 180, 212), 0.08),
    "oak": ((96, 142, 176), (132, 184, 208), 0.22),
    "walnut": ((72, 98, 128), (120, 164, 194), 0.16),
}
_LEAST_MM = (5, 50)  # A smaller sliver of sapwood is drawn, and left out of the truth.


def render_hardwood(
    seed: int, *, length_mm: float | None = None, width_mm: float | None = None
) -> tuple[RenderedBoard, np.ndarray]:
    """A board, and which of its picture's pixels are sapwood. About one board in five has none."""
    rng = np.random.default_rng(seed)
    usual_length_mm, usual_width_mm = rng.uniform(2000, 3200), rng.uniform(100, 180)
    scene = Scene(rng, length_mm or usual_length_mm, width_mm or usual_width_mm)
    timber, bgr, face = scene.timber, scene.bgr[scene.board], scene.face[scene.board]
    rows, columns = timber.shape
    heart, sap, pore_darkness = list(SPECIES.values())[rng.integers(len(SPECIES))]
    lamp = rng.uniform(0.92, 1.08) * rng.uniform(0.975, 1.025, 3)
    timber.ring_mm *= 0.7
    timber.rough *= 0.4
    knots = [
        draw.Knot("dead_knot", rng.uniform(0.2, 0.8) * columns, rng.uniform(0.05, 0.95) * rows, log_uniform(rng, 3, 12))
        for _ in range(rng.poisson(rows * PIXEL_MM[1] / 1500))
    ]
    for knot in knots:
        timber.flow_round(knot.x_px, knot.y_px, knot.radius_mm)
    timber.shade(lamp * sap, bgr)
    for knot in knots:
        scene.note(knot.kind, draw.knot(bgr, face, rng, knot))

    # Sapwood is the log's outer rings, so it shows where the face is farthest from the pith.
    radius_mm = np.hypot(timber.across_mm - timber.pith_mm[:, None], timber.depth_mm[:, None]) + timber.bulge_mm
    heart_mm = np.median(radius_mm[:, [0, -1]].max(axis=1)) - (rng.uniform(0, 40) if rng.random() < 0.8 else -100)
    inside_mm = radius_mm - heart_mm + 5 * wander(rng, rows, 450) + 0.8 * noise(rng, timber.shape, 2, 60)
    sapwood = ramp(inside_mm / log_uniform(rng, 1, 6) + 0.5)
    brush = Brush(bgr, face, (slice(0, rows), slice(0, columns)))
    # Heartwood has paler streaks, which are what a sapwood detector gets wrong.
    brush.tint((1 - sapwood) * (1 + 0.13 * noise(rng, timber.shape, 9, 300)), np.divide(heart, sap))
    brush.tint(pore_darkness * ramp(noise(rng, timber.shape, 0.4, 5) - 0.8, 0.8), (0, 0, 0))
    for _ in range(rng.poisson(rows / 400)):
        PAINTERS["dirt"](bgr, face, rng)

    _, labels, stats, _ = cv2.connectedComponentsWithStats((sapwood > 0.5).view(np.uint8))
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        if label and width * PIXEL_MM[0] >= _LEAST_MM[0] and height * PIXEL_MM[1] >= _LEAST_MM[1]:
            window = slice(y, y + height), slice(x, x + width)
            scene.note("sapwood", (window, labels[window] == label))
    mask = np.zeros_like(scene.face)
    mask[scene.board] = sapwood > 0.5
    return scene.finish(), mask
