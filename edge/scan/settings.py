"""The `[camera]` and `[belt]` tables of a node's settings."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, field

from edge.board import MAX_LENGTH_MM, MAX_THICKNESS_MM, MAX_VIEW_MM, Travel
from edge.errors import InputError
from firmware_io.cameras.frame import CaptureSettings

PixelMm = Annotated[float, Meta(ge=0.01, le=10)]
# Not `tuple[PixelMm, PixelMm]`: in a union with a bounded number, that makes msgspec 0.23 corrupt memory.
PixelPair = Annotated[tuple[PixelMm, ...], Meta(min_length=2, max_length=2)]
Columns = Annotated[int, Meta(ge=0, le=4096)]
MAX_SPEED_MM_S = 15_000
_Thickness = Annotated[float, Meta(ge=0, le=MAX_THICKNESS_MM)]
_USUAL_THICKNESS_MM = 25.0
_LEAST_VIEW_PX = 16


class CameraSettings(CaptureSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    mode: Literal["stitch", "trigger"] = "stitch"  # "trigger": one frame holds a whole piece
    travel: Travel = "down"  # as for a picture: "down" has the leading end at the top of a frame
    calibration: str = ""  # the file that `sawline calibrate` writes
    mm_per_px: PixelMm | PixelPair | None = None  # across, along; when there is no calibration
    ignore_px: tuple[Columns, Columns] = (0, 0)  # left and right of an upright frame: guides and other fixed things
    ignore_rows_px: tuple[Columns, Columns] = (0, 0)  # its top and bottom: the conveyors on each side of a gap
    offset_mm: Annotated[float, Meta(ge=-MAX_LENGTH_MM, le=MAX_LENGTH_MM)] = 0.0  # after the top camera
    # An edge camera's: how far to that side of the top view's middle its calibration target stood.
    target_beside_mm: Annotated[float, Meta(ge=-MAX_VIEW_MM, le=MAX_VIEW_MM)] | None = None

    def __post_init__(self) -> None:
        if not self.is_recording and min(self.view_px) < _LEAST_VIEW_PX:
            raise ValueError("ignore_rows_px leaves nothing of a frame")

    @property
    def view_px(self) -> tuple[int, int]:
        """The width and height of a frame without its ignored rows."""
        (width, height), ignored = self.size_px, sum(self.ignore_rows_px)
        return (width - ignored, height) if self.travel in ("left", "right") else (width, height - ignored)

    def view_of(self, pixels: np.ndarray) -> np.ndarray:
        """A frame without its ignored rows."""
        if not any(self.ignore_rows_px):
            return pixels
        first, last = self.ignore_rows_px[:: -1 if self.travel in ("up", "left") else 1]
        sideways = self.travel in ("left", "right")
        if pixels.shape[sideways] - first - last < _LEAST_VIEW_PX:
            raise InputError(f"{self.source}: ignore_rows_px leaves nothing of a frame")
        kept = slice(first, pixels.shape[sideways] - last)
        return np.ascontiguousarray(pixels[:, kept] if sideways else pixels[kept])


class BeltSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: Literal["encoder", "controller", "speed"] = "encoder"
    encoder: str = ""  # a Linux input device
    mm_per_count: Annotated[float, Meta(ge=-50, le=50)] = 0.0  # negative if it counts down going forward
    speed_mm_s: Annotated[float, Meta(ge=0, le=MAX_SPEED_MM_S)] = 0.0  # the set speed; else the line's fastest
    photocell: str = ""  # a Linux input device
    photocell_mm: Annotated[float, Meta(ge=0, le=MAX_LENGTH_MM)] = 300.0  # before the middle of the view
    # Unless the controller gives one. Rules and volumes use it only if the settings state it.
    stated_thickness_mm: _Thickness | None = field(default=None, name="thickness_mm")
    longest_board_mm: Annotated[float, Meta(ge=100, le=MAX_LENGTH_MM)] = 6500.0

    @property
    def thickness_mm(self) -> float:
        """What the optics allow for."""
        return _USUAL_THICKNESS_MM if self.stated_thickness_mm is None else self.stated_thickness_mm
