"""Fits the camera's lens, height and tilt, and the direction of the belt, to pictures of the target.

`cv2.calibrateCamera` needs a target held at many angles. Here it always lies flat, so what makes the fit firm
is what that function cannot be told: one picture is at a known height, and two differ only by belt travel.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge.scan.optics.calibration import Lens

_LENS_TERMS = 10
_ROUNDS = 60


class TargetView(NamedTuple):
    target_mm: np.ndarray  # x, y of corners on the target
    px: np.ndarray
    height_mm: float


def placing(view: TargetView) -> tuple[complex, complex]:
    """The pixel of a target point p, both as complex numbers, is about `turn * p + shift`."""
    points = view.target_mm @ (1, 1j)
    turn, shift = np.linalg.lstsq(np.c_[points, np.ones(len(points))], view.px @ (1, 1j), rcond=None)[0]
    return complex(turn), complex(shift)


def fit_lens(
    views: Sequence[TargetView], size_px: tuple[int, int], distance_mm: float
) -> tuple[Lens, list[np.ndarray]]:
    """The lens, and each view's misses in pixels. Between the first two views, only the belt has moved."""
    middle = np.array(size_px) // 2 - 0.5
    focal_px = abs(placing(views[0])[0]) * distance_mm

    def lens_of(terms: np.ndarray) -> Lens:
        # Each term is near zero and of about the same weight, so that one step size suits them all.
        zoom, aspect, right, down, bend, more_bend, *rotation, further = terms[:_LENS_TERMS].tolist()
        focal = focal_px * np.exp([zoom + further, zoom + further + aspect])
        depth_mm = distance_mm * np.exp(further)
        off_centre = np.array([right, down]) * size_px
        x_mm, y_mm = (-off_centre / focal * depth_mm).tolist()
        return Lens(
            tuple(focal.tolist()),
            tuple((middle + off_centre).tolist()),
            (bend, more_bend),
            tuple(rotation),
            (x_mm, y_mm, float(depth_mm)),
        )

    def misses(terms: np.ndarray) -> list[np.ndarray]:
        lens, poses = lens_of(terms), terms[_LENS_TERMS:].reshape(-1, 3).copy()
        poses[1, :2] = poses[0, :2]
        found = []
        for view, (angle, x, y) in zip(views, poses, strict=True):
            points = (view.target_mm @ (1, 1j)) * np.exp(1j * angle) + complex(x, y) * distance_mm
            found.append(lens.project(np.c_[points.real, points.imag, np.full(len(points), -view.height_mm)]) - view.px)
        return found

    def all_misses(terms: np.ndarray) -> np.ndarray:
        # A slight pull keeps the centre and the second bend tame where the pictures say little of them.
        return np.concatenate([*(each.ravel() for each in misses(terms)), terms[2:4] * 2, terms[5:6] * 0.2])

    first = [0.0] * _LENS_TERMS
    for turn, shift in map(placing, views):
        origin = (shift - complex(*middle)) / abs(turn) / distance_mm
        first += [float(np.angle(turn)), origin.real, origin.imag]
    terms = _least_squares(all_misses, np.array(first))
    return lens_of(terms), misses(terms)


def _least_squares(misses: Callable[[np.ndarray], np.ndarray], terms: np.ndarray) -> np.ndarray:
    """Levenberg-Marquardt, with slopes by differences."""
    damping, now = 1e3, misses(terms)
    for _ in range(_ROUNDS):
        slopes = np.column_stack([(misses(terms + step) - now) / 1e-6 for step in np.eye(len(terms)) * 1e-6])
        step = np.linalg.solve(slopes.T @ slopes + damping * np.eye(len(terms)), -slopes.T @ now).clip(-0.5, 0.5)
        then = misses(terms + step)
        if then @ then < now @ now:
            terms, now, damping = terms + step, then, max(damping / 5, 1e-4)
        else:
            damping *= 5
    return terms
