"""Gives a picture of planed wood another finish, or lays it on another belt. All at the working scale, in place."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.synthetic.brush import Brush, log_uniform, noise, ramp, wander
from edge.vision.evidence import PIXEL_MM


def saw(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> None:
    """Raised fibres, and the marks of a band saw's or a circular saw's teeth."""
    rows, columns = face.shape
    fuzz = noise(rng, face.shape, log_uniform(rng, 0.55, 1.5), log_uniform(rng, 1, 4)) * log_uniform(rng, 0.015, 0.09)
    if rng.random() < 0.4:  # rougher in some places than in others
        fuzz *= ramp(noise(rng, face.shape, 15, 30) + 1.2, 1.3) * 1.4
    if rng.random() < 0.75:
        across_mm = (np.arange(columns, dtype=np.float32) - columns * rng.random()) * PIXEL_MM[0]
        shift_mm = rng.normal(0, 0.12) * across_mm + rng.choice((0, 0, -1, 1)) * across_mm**2 / rng.uniform(300, 900)
        along_mm = np.arange(rows, dtype=np.float32)[:, None] * PIXEL_MM[1] + shift_mm.astype(np.float32)
        phase = along_mm * np.float32(2 * np.pi / log_uniform(rng, 2.5, 18)) + rng.uniform(0, 2) * wander(rng, rows, 8)
        fuzz += np.sin(phase) * (1 + rng.uniform(0, 0.6) * wander(rng, rows, 5)) * log_uniform(rng, 0.012, 0.06)
    Brush.on_all(bgr, face).tint(fuzz, (0, rng.uniform(0, 0.1), rng.uniform(0, 0.3)))


def change_grain(bgr: np.ndarray, clear: np.ndarray, rng: Generator) -> None:
    """Make the rings of the `clear` wood faint, as in poplar or fir, or bold, as in larch."""
    inside = cv2.blur(cv2.erode(clear.view(np.uint8), np.ones((5, 11))).astype(np.float32), (11, 5))
    weight = cv2.blur(clear.astype(np.float32), (41, 15)) + np.float32(1e-3)
    smooth = cv2.blur(bgr * clear[..., None], (41, 15)) / weight[..., None]
    Brush.on_all(bgr, clear).overlay(inside * (rng.uniform(0.4, 0.9) if rng.random() < 0.7 else -rng.random()), smooth)


def add_heartwood(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> None:
    """Broad bands of warmer or paler wood, as heartwood and damp make them."""
    bands = noise(rng, face.shape, log_uniform(rng, 25, 90), log_uniform(rng, 80, 900))
    gain = np.array([rng.uniform(0.68, 0.85), rng.uniform(0.85, 0.93), 0.97]) ** rng.uniform(-0.4, 1.2)
    Brush.on_all(bgr, face).tint(ramp(bands, log_uniform(rng, 0.1, 1.5)), gain)


def lay_on_belt(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """Change the belt, and sometimes rip the board narrower or cut it short. Returns the new face."""
    (rows, columns), face = face.shape, face.copy()
    xs, ys = np.arange(columns), np.arange(rows)[:, None]
    for side in (xs, xs[::-1]):
        if rng.random() < 0.45:
            fray = log_uniform(rng, 0.1, 2.5) * (wander(rng, rows, 3) + wander(rng, rows, 25))
            face &= side > rng.uniform(0.04, 0.3) * columns + rng.normal(0, 0.04) * ys + fray
    if rng.random() < 0.2:  # a board's edge, which is as narrow as the board is thick
        face &= np.abs(xs - rng.uniform(0.3, 0.7) * columns) < log_uniform(rng, 19, 60) / 2 / PIXEL_MM[0]
    if rng.random() < 0.2:
        face &= ys[:: rng.choice((-1, 1))] > rng.uniform(0.05, 0.4) * rows + rng.normal(0, 0.03) * xs
    colour = log_uniform(rng, 12, 190) * (
        rng.uniform(0.85, 1.15, 3) if rng.random() < 0.6 else rng.uniform(0.3, 1.3, 3)
    )
    belt = Brush.on_all(bgr, ~face)
    belt.cover(np.ones((1, 1)), colour)
    texture = noise(rng, face.shape, log_uniform(rng, 2, 200), log_uniform(rng, 3, 200))
    belt.tint(texture * log_uniform(rng, 0.02, 0.4), (0, 0, 0))
    if rng.random() < 0.25:  # chips
        belt.cover(ramp(noise(rng, face.shape, 5, 12) - 1.3, 0.1), (125, 180, 212))
    return face
