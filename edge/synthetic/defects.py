"""Draws the defects that grow in a tree on rendered timber. Each function returns where it drew."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.synthetic.brush import Brush, Window, around, noise, ramp, wander
from edge.synthetic.timber import Timber
from edge.vision.evidence import PIXEL_MM

Drawn = tuple[Window, np.ndarray]  # a window of the face, and the defect's pixels in it


class Knot(NamedTuple):
    kind: str
    x_px: float
    y_px: float
    radius_mm: float  # across the board


def knot(bgr: np.ndarray, face: np.ndarray, rng: Generator, at: Knot) -> Drawn:
    """A sound knot fades into the wood round it; a dead one is darker, inside a black ring of bark."""
    window, xs, ys = around(face.shape, at.x_px, at.y_px, 1.6 * at.radius_mm + 2, 1.8 * at.radius_mm + 2)
    brush = Brush(bgr, face, window)
    out = np.hypot(xs, (ys + rng.uniform(-0.15, 0.15) * xs) / rng.uniform(0.75, 1.05)) / at.radius_mm
    out *= 1 + 0.04 * noise(rng, brush.shape, at.radius_mm, at.radius_mm) + 0.02 * noise(rng, brush.shape, 1.5, 1.5)
    inside_mm = (1 - out) * at.radius_mm
    rings = np.sin(out * at.radius_mm * rng.uniform(2.5, 4) + 0.6 * noise(rng, brush.shape, 3, 3))
    grain = 0.03 * rings + 0.035 * noise(rng, brush.shape, 0.9, 0.9) + 0.04 * noise(rng, brush.shape, 3, 2)
    if at.kind == "sound_knot":
        body = ramp(inside_mm + 0.5, 0.22 * at.radius_mm + 0.8)
        brush.tint(ramp(1.5 - out, 0.7), (0.85, 0.89, 0.93))
        brush.cover(0.92 * body, rng.uniform(0.92, 1.08) * np.array([96, 143, 180]))
        brush.tint(body * grain + 0.38 * ramp(0.75 - out, 0.5), (0, 0, 0))
        brush.tint(ramp(0.8 - out * at.radius_mm, 0.6), (0.55, 0.5, 0.5))
    else:
        body = ramp(inside_mm + 0.5, 1.1)
        brush.tint(ramp(1.35 - out, 0.4), (0.82, 0.86, 0.9))
        brush.cover(body, rng.uniform(0.85, 1.15) * np.array([74, 110, 138]))
        brush.tint(body * 2 * grain, (0, 0, 0))
        bark_mm = (0.8 + 0.05 * at.radius_mm) * (1 + 0.35 * noise(rng, brush.shape, 4, 4))
        brush.cover(0.9 * body * ramp(bark_mm - inside_mm + 0.5, 1.1), (26, 48, 62))
    return window, inside_mm > 0


def crack(bgr: np.ndarray, face: np.ndarray, rng: Generator, x_px: float, y_px: float, length_mm: float) -> Drawn:
    window, xs, ys = around(face.shape, x_px, y_px, 10, length_mm / 2)
    rows = len(ys)
    path_mm = 0.8 * wander(rng, rows, 110) + 0.07 * wander(rng, rows, 7) + rng.uniform(-6, 6) * ys / max(length_mm, 300)
    taper = ramp(1 - np.abs(ys) / (length_mm / 2), min(0.5, 50 / length_mm))
    half_mm = rng.uniform(0.16, 0.3) * taper * np.clip(1 + 0.2 * wander(rng, rows, 20), 0.6, 1.4)
    gap = ramp(half_mm + PIXEL_MM[0] - np.abs(xs - path_mm), 2 * PIXEL_MM[0]) * ramp(taper, 0.3)
    gap *= np.clip(0.9 + 0.12 * wander(rng, rows, 3), 0, 1)
    Brush(bgr, face, window).tint(gap, (0.3, 0.38, 0.42))
    return window, gap > 0.3


def resin(bgr: np.ndarray, face: np.ndarray, rng: Generator, x_px: float, y_px: float, length_mm: float) -> Drawn:
    window, xs, ys = around(face.shape, x_px, y_px, 6, length_mm / 2 + 3)
    brush = Brush(bgr, face, window)
    half_mm = rng.uniform(0.9, 1.6) * (1 - np.abs(2 * ys / length_mm) ** 3) * (1 + 0.15 * wander(rng, len(ys), 5))
    inside_mm = half_mm - np.abs(xs - rng.uniform(-0.04, 0.04) * ys)
    brush.tint(ramp(inside_mm + 1.5, 2), (0.72, 0.85, 0.92))
    crystals = np.clip(0.85 + 0.15 * noise(rng, brush.shape, 0.7, 2), 0, 1)
    brush.cover(ramp(inside_mm + 0.2, 0.7) * crystals, rng.uniform(0.8, 1.25) * np.array([26, 56, 98]))
    return window, inside_mm > 0


def raise_pith(timber: Timber, y_px: float, length_mm: float) -> None:
    """Bring the pith up to the face for a stretch, before the timber is shaded."""
    beyond_mm = np.maximum(np.abs(timber.along_mm - y_px * PIXEL_MM[1]) - length_mm / 2, 0)
    timber.depth_mm = np.minimum(timber.depth_mm, 1 + 0.012 * beyond_mm)


def pith(bgr: np.ndarray, face: np.ndarray, rng: Generator, timber: Timber, y_px: float, length_mm: float) -> Drawn:
    x_px = timber.pith_mm[int(y_px)] / PIXEL_MM[0]
    window, xs, ys = around(face.shape, x_px, y_px, 20, length_mm / 2)
    brush = Brush(bgr, face, window)
    rows = len(ys)
    path_mm = timber.pith_mm[window[0], None] - x_px * PIXEL_MM[0] + 0.5 * wander(rng, rows, 50)
    taper = np.sqrt(ramp(length_mm / 2 - np.abs(ys), 50))
    half_mm = rng.uniform(2.2, 3.2) * taper * (1 + 0.1 * wander(rng, rows, 60) + 0.04 * wander(rng, rows, 3))
    inside_mm = half_mm - np.abs(xs - path_mm)
    core = ramp(inside_mm, 1.1)
    brush.tint(ramp(inside_mm + 2, 1) * taper, (1.07, 1.05, 1.03))
    brush.cover(0.9 * core, rng.uniform(0.75, 1.15) * np.array([56, 84, 122]))
    brush.tint(ramp(inside_mm - 1.2, 1), (1.15, 1.15, 1.15))  # Unlike a split, it is lighter in the middle.
    brush.tint(core * 0.05 * noise(rng, brush.shape, 1, 2), (0, 0, 0))
    return window, inside_mm > 0
