"""Lays real defects on other wood, at other sizes, angles and contrasts."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.kinds import ANY_KNOT, KNOTS
from edge.synthetic.brush import Brush, around, log_uniform, noise, ramp, spot, wood_colour
from edge.vision.evidence import PIXEL_MM

_MARGIN_PX = (16, 7)  # of wood around a defect: across, along
_MIN_KNOT_MM = 7  # A smaller one is a blur when it is enlarged.
_MAX_ZOOM = 4.5
# Contrasts. Paler, a dead knot may be of any kind; darker, so may a sound one, until it looks dead.
_KEEPS_ITS_KIND, _DARKENED_TO_DEAD = (0.85, 1.25), 2.2


class CutOut(NamedTuple):
    kind: str
    ratio: np.ndarray  # float32 BGR: the pixels over the colour of the wood around them
    inside_mm: np.ndarray  # distance to the label's border; negative outside
    size_mm: tuple[float, float]  # across, along


def fitness_to_paste(kind: str, box: tuple[int, ...]) -> float:
    """A weight among defects of one kind. Large knots are few, and they enlarge best."""
    across_mm, along_mm = box[2] * PIXEL_MM[0], box[3] * PIXEL_MM[1]
    return (min(across_mm, along_mm) >= _MIN_KNOT_MM) * min(across_mm, along_mm) if kind in KNOTS else 1.0


def cut_out(kind: str, bgr: np.ndarray, mask: np.ndarray, face: np.ndarray, box: tuple[int, ...]) -> CutOut | None:
    """The defect in `box` (x, y, width, height), or None if it is not whole and alone."""
    (x, y, width, height), (across, along) = box, _MARGIN_PX
    size_mm = width * PIXEL_MM[0], height * PIXEL_MM[1]
    if x < across or x + width + across > mask.shape[1]:
        return None
    window = np.s_[max(y - along, 0) : y + height + along, x - across : x + width + across]
    inside = mask[window] > 0
    cut_off = inside[0].any() or inside[-1].any()
    if kind in KNOTS and cut_off:
        return None
    if not face[window].all() or inside.all() or np.ptp(mask[window][inside]):
        return None
    # Distances are taken on square pixels.
    square = cv2.resize(inside.view(np.uint8), None, fx=1, fy=PIXEL_MM[1] / PIXEL_MM[0])
    inside_px = cv2.distanceTransform(square, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - square, cv2.DIST_L2, 3)
    inside_mm = cv2.blur(cv2.resize(inside_px, inside.shape[::-1]), (5, 3)) * PIXEL_MM[0]
    wood = np.maximum(wood_colour(bgr[window], ~inside), 1)
    return CutOut(kind, (bgr[window] / wood).astype(np.float32), inside_mm, size_mm)


def paste(bgr: np.ndarray, face: np.ndarray, rng: Generator, defect: CutOut) -> tuple[str, np.ndarray]:
    """Returns the kind that it now looks like, and its mask."""
    is_knot, kind = defect.kind in KNOTS, defect.kind
    if is_knot:
        zoom = min(log_uniform(rng, 12, 110) / max(defect.size_mm), _MAX_ZOOM)
        stretch = np.array([zoom, zoom])
        stretch[np.argmin(defect.size_mm)] *= log_uniform(rng, 0.28, 1.2) if rng.random() < 0.5 else 1
        angle = rng.uniform(0, 2 * np.pi)
    else:
        stretch = np.array([log_uniform(rng, 0.85, 2.8 if kind == "pith" else 1.4), log_uniform(rng, 0.8, 1.6)])
        angle = rng.normal(0, 0.05 if kind == "crack" else 0.08) + np.pi * rng.integers(2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    size_px = np.array(defect.inside_mm.shape[::-1])
    x, y = spot(rng, face)
    window, _, _ = around(face.shape, x, y, *np.abs(turn) @ (size_px * PIXEL_MM / 2))
    turn = turn * PIXEL_MM / np.array(PIXEL_MM)[:, None]
    warp = np.column_stack([turn, (x - window[1].start, y - window[0].start) - turn @ size_px / 2])
    brush = Brush(bgr, face, window)
    shape = brush.shape
    ratio = cv2.warpAffine(defect.ratio, warp, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    inside_mm = cv2.warpAffine(defect.inside_mm, warp, shape[::-1], borderValue=(-9,))
    if is_knot:
        ratio, contrast = _restyled_knot(rng, ratio, inside_mm * float(stretch.min()))
        if kind == "sound_knot" and contrast > _KEEPS_ITS_KIND[1]:
            kind = "dead_knot" if contrast > _DARKENED_TO_DEAD else ANY_KNOT
        elif kind != "sound_knot" and contrast < _KEEPS_ITS_KIND[0]:
            kind = ANY_KNOT
    else:
        ratio = cv2.pow(ratio, log_uniform(rng, 0.85, 2.2 if kind == "pith" else 1.6))
    sharp = is_knot and rng.random() < 0.55
    amount = ramp(inside_mm + 0.2, rng.uniform(0.2, 0.7)) if sharp else ramp(inside_mm + 3.5, 3)
    brush.overlay(amount, ratio * brush.wood().astype(np.float32))
    return kind, brush.mask(inside_mm > 0)


def _restyled_knot(rng: Generator, ratio: np.ndarray, inside_mm: np.ndarray) -> tuple[np.ndarray, float]:
    """As in other species: darker, greyer or redder, in a ring of bark, or torn by the saw."""
    contrast = log_uniform(rng, 0.5, 2.8)
    saturation = rng.uniform(-0.3, 1.4)
    ratio = cv2.transform(ratio, saturation * np.eye(3) + (1 - saturation) / 3).clip(0.02, 1.15)
    ratio = cv2.pow(ratio, contrast) * ramp(1.3 - ratio, 0.3) + ratio * ramp(ratio - 1, 0.3)
    light = 1 + log_uniform(rng, 0.01, 0.3) * noise(rng, ratio.shape, size := log_uniform(rng, 0.7, 4), 1.5 * size)
    if rng.random() < 0.2:
        ring_mm = rng.uniform(0.5, 3) * (1 + rng.uniform(0.3, 1) * noise(rng, ratio.shape, 8, 8))
        light *= 1 - rng.uniform(0.3, 0.8) * ramp(ring_mm - inside_mm)
        contrast = np.inf
    tint = np.exp(rng.normal(0, 0.07, 3)).astype(np.float32)
    return ratio * (1 + ramp(inside_mm)[..., None] * (light[..., None] * tint - 1)), contrast
