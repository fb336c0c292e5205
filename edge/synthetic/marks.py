"""Paints the marks that people and machines leave on good wood. The painters work as those of `paint` do."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from edge.synthetic.brush import Brush, log_uniform, noise, ramp, spot
from edge.vision.evidence import PIXEL_MM

_CRAYONS = ((45, 40, 200), (170, 80, 30), (60, 150, 40), (40, 215, 240), (30, 120, 245), (150, 70, 240), (60, 60, 60))
_INKS = ((30, 30, 30), (20, 25, 35), (45, 45, 45), (120, 50, 30), (40, 40, 170), (50, 100, 30))
_LETTERS = list(string.ascii_uppercase + 2 * string.digits + "-/.   ")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX)
_SHEET_PX = 320  # Marks are drawn on a square sheet, and then turned and scaled onto the board.


def _laid(rng: Generator, sheet: np.ndarray, face: np.ndarray, size_mm: float, angle: float) -> np.ndarray:
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn *= size_mm / _SHEET_PX * np.exp(rng.normal(0, 0.15, 2)) / np.array(PIXEL_MM)[:, None]
    warp = np.column_stack([turn, spot(rng, face) - turn.sum(1) * _SHEET_PX / 2])
    return cv2.warpAffine(cv2.blur(sheet, (2, 2)), warp, face.shape[::-1]) * np.float32(1 / 255)


def crayon(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A grader's strokes, rings and crosses. The wax catches only on the high spots."""
    sheet, size_mm = np.zeros((_SHEET_PX, _SHEET_PX), np.uint8), rng.uniform(70, 220)
    thickness = max(round(log_uniform(rng, 2, 10) / size_mm * _SHEET_PX), 1)
    for _ in range(rng.integers(1, 4)):
        corners = rng.uniform(10, _SHEET_PX - 10, (rng.choice((2, 2, 3, 5)), 2))
        path = cv2.resize(corners, (2, 40), interpolation=cv2.INTER_CUBIC)
        cv2.polylines(sheet, [path.astype(np.int32)], False, (255,), thickness)
    colour = np.array(_CRAYONS[max(int(rng.integers(-2, len(_CRAYONS))), 0)])
    grey = np.ptp(colour) == 0  # It is faint and grainy, or nothing would tell it from a crack.
    wax = ramp(noise(rng, face.shape, size := rng.uniform(0.6, 1.5), size * 1.3) + rng.uniform(0.5, 1 if grey else 2.5))
    amount = _laid(rng, sheet, face, size_mm, rng.uniform(0, np.pi)) * ramp(wax, rng.uniform(0.1, 1))
    brush = Brush.on_all(bgr, face)
    brush.cover(amount * rng.uniform(0.45, 0.65 if grey else 0.95), colour + rng.uniform(-20, 20, 3) * (not grey))
    return brush.mask(amount > 0.3)


def stamp(bgr: np.ndarray, face: np.ndarray, rng: Generator) -> np.ndarray:
    """A grade stamp or an inkjet's print: lines of letters, sometimes in a frame."""
    sheet, font = np.zeros((_SHEET_PX, _SHEET_PX), np.uint8), int(rng.choice(_FONTS))
    thickness, lines = int(rng.integers(2, 8)), int(rng.integers(1, 4))
    for line in range(lines):
        text, scale = "".join(rng.choice(_LETTERS, rng.integers(5, 11))), rng.uniform(1.1, 1.9)
        cv2.putText(sheet, text, (20, _SHEET_PX // 2 + 52 * line - 26 * lines + 44), font, scale, (255,), thickness)
    if rng.random() < 0.3:
        top = _SHEET_PX // 2 - 26 * lines - 10
        cv2.rectangle(sheet, (8, top), (_SHEET_PX - 8, _SHEET_PX - top), (255,), min(thickness, 4))
    if rng.random() < 0.2:
        sheet[::5] = sheet[1::5] = sheet[:, ::5] = sheet[:, 1::5] = 0
    angle = np.pi / 2 * rng.choice((0, 1, 1, 2, 3, 3)) + rng.normal(0, 0.08)
    amount = _laid(rng, sheet, face, log_uniform(rng, 55, 220), angle)
    amount *= 1 - rng.uniform(0, 0.5) * ramp(noise(rng, face.shape, 3, 5))
    brush = Brush.on_all(bgr, face)
    ink = np.array(_INKS[rng.integers(len(_INKS))])
    brush.tint(amount * rng.uniform(0.6, 1), np.minimum(ink / (150, 180, 200), 1))
    return brush.mask(amount > 0.3)
