"""What `sawline calibrate` measured of a camera, and its file.

Everything here is of a frame turned upright. On the belt, x runs across, y against the travel and z downward,
in millimetres from the point in the middle of the view.
"""

from pathlib import Path
from typing import Annotated, Final, Literal

import cv2
import msgspec
import numpy as np
from msgspec import Meta, Struct

from edge.board import BoxPx, Travel
from edge.errors import InputError
from edge.scan.settings import CameraSettings, Columns, PixelMm
from firmware_io.cameras.frame import Side

VERSION: Final = 2
OLD_TONE_CURVE = "the calibration was made under the camera's old tone curve; take new pictures and calibrate again"
CLIPPED_LEVEL = 253  # A pixel above this is overexposed.
MAX_GAIN = 6.0
FLAT_CELLS = 32  # a side
_MAX_BYTES = 1_000_000

Triple = tuple[float, float, float]
Positive = Annotated[float, Meta(gt=0)]
FlatGain = Annotated[float, Meta(gt=0, le=MAX_GAIN)]


class Lens(Struct, frozen=True, forbid_unknown_fields=True):
    """A pinhole camera with radial distortion, as OpenCV has it."""

    focal_px: tuple[Positive, Positive]
    centre_px: tuple[float, float]
    distortion: tuple[float, float]
    rotation: Triple
    translation_mm: Triple

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """The pixel at which each x, y, z shows."""
        seen = points_mm @ cv2.Rodrigues(np.array(self.rotation, float))[0].T + self.translation_mm
        flat = seen[..., :2] / seen[..., 2:]
        radius2 = (flat**2).sum(axis=-1, keepdims=True)
        bent = flat * (1 + radius2 * (self.distortion[0] + radius2 * self.distortion[1]))
        return np.asarray(bent * self.focal_px + self.centre_px)


class TagAppearance(Struct, frozen=True, forbid_unknown_fields=True):
    """How the reference tag looks."""

    white: tuple[Positive, Positive, Positive]  # BGR
    contrast: Positive  # white less black, over white
    sharpness: Positive  # its steepest edges, over white less black


class Calibration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1, 2]  # The fields are the same. Version 1 saw a CSI camera through libcamera's own tone curve.
    travel: Travel
    size_px: tuple[Side, Side]  # width, height, as the camera gives it
    lens: Lens
    mm_per_px: tuple[PixelMm, PixelMm]  # of the corrected picture, at any thickness
    error_mm: float  # the worst that was left on the target
    tag_px: BoxPx | None = None  # in the frame as the camera gives it
    tag: TagAppearance | None = None
    tag_side_px: tuple[Columns, Columns] = (0, 0)  # left and right: the columns that the tag puts out of use
    gains: Annotated[  # flat field and white balance: rows of cells, each BGR
        tuple[tuple[FlatGain, FlatGain, FlatGain], ...], Meta(min_length=FLAT_CELLS**2, max_length=FLAT_CELLS**2)
    ]

    def gain_cells(self) -> np.ndarray:
        return np.array(self.gains, np.float32).reshape(FLAT_CELLS, FLAT_CELLS, 3)

    def has_old_tone_curve(self, camera: CameraSettings) -> bool:
        """Its geometry is then still right, but its flat field is too weak and its tag has other levels."""
        return self.version == 1 and camera.is_csi


def load_calibration(path: Path) -> Calibration:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return msgspec.json.decode(file.read(_MAX_BYTES), type=Calibration)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `sawline calibrate` makes this file") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: not a calibration of this version ({error}); calibrate again") from None
