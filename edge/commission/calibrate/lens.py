"""Fits the camera's lens, height and tilt, and the direction of the belt, to pictures of the target.

`cv2.calibrateCamera` needs a target held at many angles. Here it always lies flat, so the fit needs two facts
that this function cannot use: one picture is at a known height, and two differ only by belt travel.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge.scan.optics.calibration import Lens

_LENS_TERMS = 10
_CENTRE_PENALTY, _K2_PENALTY = 2.0, 0.2
_ROUNDS = 60
_FIRST_DAMPING, _MIN_DAMPING, _DAMPING_FACTOR = 1e3, 1e-4, 5
_SLOPE_STEP, _MAX_STEP = 1e-6, 0.5  # in a term


class TargetView(NamedTuple):
    target_mm: np.ndarray  # x, y of corners on the target
    px: np.ndarray
    height_mm: float


def rough_pose(view: TargetView) -> tuple[complex, complex]:
    """The pixel of a target point p, both as complex numbers, is about `turn * p + shift`."""
    points = view.target_mm @ (1, 1j)
    turn, shift = np.linalg.lstsq(np.c_[points, np.ones(len(points))], view.px @ (1, 1j), rcond=None)[0]
    return complex(turn), complex(shift)


def fit_lens(
    views: Sequence[TargetView], size_px: tuple[int, int], distance_mm: float
) -> tuple[Lens, list[np.ndarray]]:
    """The lens, and each view's errors in pixels. Between the first two views, only the belt has moved."""
    middle = np.array(size_px) // 2 - 0.5
    focal_px = abs(rough_pose(views[0])[0]) * distance_mm

    def lens_of(terms: np.ndarray) -> Lens:
        # Each term is near zero and of about the same weight, so that one step size suits them all.
        zoom, aspect, right, down, k1, k2, *rotation, further = terms[:_LENS_TERMS].tolist()
        focal = focal_px * np.exp([zoom + further, zoom + further + aspect])
        depth_mm = distance_mm * np.exp(further)
        off_centre = np.array([right, down]) * size_px
        x_mm, y_mm = (-off_centre / focal * depth_mm).tolist()
        return Lens(
            tuple(focal.tolist()),
            tuple((middle + off_centre).tolist()),
            (k1, k2),
            tuple(rotation),
            (x_mm, y_mm, float(depth_mm)),
        )

    def errors(terms: np.ndarray) -> list[np.ndarray]:
        lens, poses = lens_of(terms), terms[_LENS_TERMS:].reshape(-1, 3).copy()
        poses[1, :2] = poses[0, :2]
        found = []
        for view, (angle, x, y) in zip(views, poses, strict=True):
            points = (view.target_mm @ (1, 1j)) * np.exp(1j * angle) + complex(x, y) * distance_mm
            found.append(lens.project(np.c_[points.real, points.imag, np.full(len(points), -view.height_mm)]) - view.px)
        return found

    def all_errors(terms: np.ndarray) -> np.ndarray:
        # The pictures may say little about the centre and k2, so small penalties keep both near zero.
        return np.concatenate(
            [*(each.ravel() for each in errors(terms)), terms[2:4] * _CENTRE_PENALTY, terms[5:6] * _K2_PENALTY]
        )

    first = [0.0] * _LENS_TERMS
    for turn, shift in map(rough_pose, views):
        origin = (shift - complex(*middle)) / abs(turn) / distance_mm
        first += [float(np.angle(turn)), origin.real, origin.imag]
    terms = _least_squares(all_errors, np.array(first))
    return lens_of(terms), errors(terms)


def _least_squares(errors: Callable[[np.ndarray], np.ndarray], terms: np.ndarray) -> np.ndarray:
    """Levenberg-Marquardt, with slopes by differences."""
    damping, now = _FIRST_DAMPING, errors(terms)
    for _ in range(_ROUNDS):
        slopes = np.column_stack(
            [(errors(terms + step) - now) / _SLOPE_STEP for step in np.eye(len(terms)) * _SLOPE_STEP]
        )
        step = np.linalg.solve(slopes.T @ slopes + damping * np.eye(len(terms)), -slopes.T @ now).clip(
            -_MAX_STEP, _MAX_STEP
        )
        then = errors(terms + step)
        if then @ then < now @ now:
            terms, now, damping = terms + step, then, max(damping / _DAMPING_FACTOR, _MIN_DAMPING)
        else:
            damping *= _DAMPING_FACTOR
    return terms
