"""Gives rows of a frame as the inspector wants them: upright, to scale, and evenly lit.

Rows are counted from the middle of the view. Only those that are asked for are corrected, so the cost
follows the belt's speed and not the frame rate.
"""

import functools
import logging
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import MAX_THICKNESS_MM, Scale, Travel
from edge.errors import InputError
from edge.scan.optics.calibration import FLAT_CELLS, OLD_TONE_CURVE, Calibration, load_calibration
from edge.scan.settings import CameraSettings
from edge.turning import upright, upright_rows

_MIN_WIDTH_PX = 16
_CACHED_THICKNESSES = 3
_GRID_PX = 8  # The lens is worked out exactly this far apart, and interpolated between.


class Optics:
    """A camera without a calibration: its frames are only turned."""

    calibration: Calibration | None = None

    def __init__(self, mm_per_px: Scale, travel: Travel, ignore_px: tuple[int, int] = (0, 0)) -> None:
        self.mm_per_px = mm_per_px
        self._travel, self._ignore_px = travel, ignore_px

    def height(self, pixels: np.ndarray, thickness_mm: float) -> int:
        """How many rows of a board's face one frame shows."""
        return int(pixels.shape[self._travel in ("left", "right")])

    def rows(self, pixels: np.ndarray, first: int, end: int, thickness_mm: float) -> np.ndarray:
        middle = self.height(pixels, thickness_mm) // 2
        part = upright_rows(pixels, self._travel, slice(middle + first, middle + end))
        return part[:, self._columns(part.shape[1])]

    def scale_between(self, assumed_mm: float, true_mm: float) -> float:
        """A face's true width over its measured one, if it lay at another height than its rows were taken for."""
        return 1.0

    def from_middle_mm(self, column: int) -> float | None:
        """How far right of the view's middle a column of the corrected rows is, if that is known."""
        return None

    def _columns(self, width_px: int) -> slice:
        left, right = self._ignore_px
        if left + right > width_px - _MIN_WIDTH_PX:
            raise InputError(f"[camera] ignore_px leaves nothing of frames {width_px} pixels across")
        return slice(left, width_px - right)


class _Plane(NamedTuple):
    """For each corrected pixel at one height above the belt: where it is in the frame, and its gain."""

    whole_px: np.ndarray
    fraction_px: np.ndarray
    gains: np.ndarray
    height: int  # of the rows about the middle that lie wholly in the frame


class CalibratedOptics(Optics):
    calibration: Calibration

    def __init__(self, calibration: Calibration, ignore_px: tuple[int, int] = (0, 0)) -> None:
        left, right = map(max, ignore_px, calibration.tag_side_px)
        super().__init__(calibration.mm_per_px, calibration.travel, (left, right))
        self.calibration = calibration
        width, height = calibration.size_px
        # Turn a picture that holds its own coordinates, to learn where an upright pixel lies in the frame.
        turned = upright(np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32), self._travel)
        self._origin, self._axes = turned[0, 0].copy(), np.array([turned[0, 1], turned[1, 0]]) - turned[0, 0]
        self._size = turned.shape[1], turned.shape[0]
        # Extrapolate by one cell, because the light keeps falling in the outer half of the outermost cells.
        self._gain_cells = np.pad(calibration.gain_cells(), ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        self._gain_unit = float(self._gain_cells.max()) / 255
        self._plane = functools.lru_cache(maxsize=_CACHED_THICKNESSES)(self._make_plane)

    def height(self, pixels: np.ndarray, thickness_mm: float) -> int:
        if pixels.shape[1::-1] != self.calibration.size_px:
            found, wanted = pixels.shape[1::-1], self.calibration.size_px
            raise InputError("frames are {}x{}, but the calibration is for {}x{}".format(*found, *wanted))
        return self._plane(round(thickness_mm)).height

    def rows(self, pixels: np.ndarray, first: int, end: int, thickness_mm: float) -> np.ndarray:
        plane = self._plane(round(thickness_mm))
        wanted = slice(self._size[1] // 2 + first, self._size[1] // 2 + end)
        straight = cv2.remap(
            pixels, plane.whole_px[wanted], plane.fraction_px[wanted], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return cv2.multiply(straight, plane.gains[wanted], straight, self._gain_unit)

    def scale_between(self, assumed_mm: float, true_mm: float) -> float:
        distance_mm = self.calibration.lens.translation_mm[2]
        return (distance_mm - true_mm) / (distance_mm - round(assumed_mm))

    def from_middle_mm(self, column: int) -> float:
        return (column - self._size[0] // 2) * self.mm_per_px[0]

    def _make_plane(self, thickness_mm: int) -> _Plane:
        width, height = self._size
        # One grid point beyond each side, because `resize` does not extrapolate.
        x_mm, y_mm = (
            ((np.arange(-1, side // _GRID_PX + 2) + 0.5) * _GRID_PX - side // 2) * mm
            for side, mm in zip(self._size, self.mm_per_px, strict=True)
        )
        points_mm = np.stack(np.meshgrid(x_mm, y_mm, [-min(thickness_mm, MAX_THICKNESS_MM)]), axis=-1)[:, :, 0]
        grid_px = self.calibration.lens.project(points_mm).astype(np.float32)
        # Repeat the last usable column, so that a board which reaches an ignored one touches the picture's side.
        columns = self._columns(width)
        grid_px[:, :, 0] = grid_px[:, :, 0].clip(columns.start, columns.stop - 1)

        def enlarged(grid: np.ndarray) -> np.ndarray:
            return cv2.resize(grid, None, fx=_GRID_PX, fy=_GRID_PX)[_GRID_PX:, _GRID_PX:][:height, :width]

        cells = ((grid_px + 0.5) * FLAT_CELLS / self._size + 0.5).astype(np.float32)
        gains = cv2.remap(self._gain_cells, cells, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        in_frame = enlarged((grid_px @ self._axes + self._origin).astype(np.float32))
        whole_px, fraction_px = cv2.convertMaps(in_frame, None, cv2.CV_16SC2)  # type: ignore[call-overload]
        outside = np.abs(enlarged(grid_px[:, :, 1]) - (height - 1) / 2).max(axis=1) > height / 2
        reach = np.abs(np.flatnonzero(outside) + 0.5 - height // 2).min(initial=height // 2 + 0.5)
        return _Plane(
            whole_px, fraction_px, enlarged(cv2.convertScaleAbs(gains, alpha=1 / self._gain_unit)), 2 * int(reach)
        )


def load_optics(camera: CameraSettings) -> Optics:
    if camera.calibration:
        calibration = load_calibration(Path(camera.calibration))
        made_for = calibration.travel, camera.view_px if camera.is_recording else calibration.size_px
        if made_for != (camera.travel, camera.view_px):
            raise InputError(
                f'{camera.calibration}: made for travel = "{calibration.travel}" and size_px = '
                f"{list(calibration.size_px)}, which [camera] does not have; calibrate again"
            )
        if calibration.has_old_tone_curve(camera):
            logging.getLogger(__name__).warning("%s: %s", camera.calibration, OLD_TONE_CURVE)
        return CalibratedOptics(calibration, camera.ignore_px)
    if camera.mm_per_px is None:
        raise InputError("[camera] needs a calibration (see `sawline calibrate`), or mm_per_px")
    across, along = camera.mm_per_px if isinstance(camera.mm_per_px, tuple) else (camera.mm_per_px,) * 2
    return Optics((across, along), camera.travel, camera.ignore_px)
