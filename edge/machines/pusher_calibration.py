"""How a pusher's own numbers relate to the blade, as `sawline calibrate pusher` measured it."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edge.errors import InputError
from edge.files.toml import read_text
from edge.machines.settings import PusherSettings
from firmware_io.pushers import PusherKind

MM_PER_INCH = 25.4
MM_PER_UNIT = (1.0, -1.0, MM_PER_INCH, -MM_PER_INCH)  # negative if its numbers rise towards the blade


class PusherCalibration(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1] = 1
    kind: PusherKind
    mm_per_unit: float
    home_position: float  # what the machine reads when it has homed
    home_mm: Annotated[float, Meta(gt=0)]  # from its face to the near side of the blade, then; it goes no farther

    def __post_init__(self) -> None:
        if self.mm_per_unit not in MM_PER_UNIT:
            raise ValueError("mm_per_unit is neither a millimetre nor an inch")

    def position(self, distance_mm: float) -> float:
        return self.home_position + (distance_mm - self.home_mm) / self.mm_per_unit

    def distance_mm(self, position: float) -> float:
        return self.home_mm + (position - self.home_position) * self.mm_per_unit


def load_pusher_calibration(settings: PusherSettings) -> PusherCalibration | None:
    """None if this kind of pusher has not been measured yet."""
    path = Path(settings.calibration)
    if not path.exists():
        return None
    try:
        calibration = msgspec.json.decode(read_text(path), type=PusherCalibration)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}; run `sawline calibrate pusher` again") from None
    return calibration if calibration.kind == settings.kind else None
