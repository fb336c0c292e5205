"""The `[camera]` and `[belt]` tables of a node's settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from edge.board import MAX_LENGTH_MM, MAX_THICKNESS_MM, Travel
from firmware_io.cameras.frame import CaptureSettings

PixelMm = Annotated[float, Meta(ge=0.01, le=10)]
# Not `tuple[PixelMm, PixelMm]`: in a union with a bounded number, that makes msgspec 0.23 corrupt memory.
PixelPair = Annotated[tuple[PixelMm, ...], Meta(min_length=2, max_length=2)]
Columns = Annotated[int, Meta(ge=0, le=4096)]
MAX_SPEED_MM_S = 15_000
_Thickness = Annotated[float, Meta(ge=0, le=MAX_THICKNESS_MM)]
_USUAL_THICKNESS_MM = 25.0


class CameraSettings(CaptureSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    mode: Literal["stitch", "trigger"] = "stitch"  # "trigger": one frame holds a whole piece
    travel: Travel = "down"  # as for a picture: "down" has the leading end at the top of a frame
    calibration: str = ""  # the file that `sawline calibrate` writes
    mm_per_px: PixelMm | PixelPair | None = None  # across, along; when there is no calibration
    ignore_px: tuple[Columns, Columns] = (0, 0)  # left and right of an upright frame: guides and other fixed things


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
