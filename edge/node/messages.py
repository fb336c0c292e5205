"""What the ports' thread and the scanning thread tell each other. They share nothing but these frozen values."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge.node.boards.planning import Planned, PlanRequest
from edge.scan.events import Ended
from edge.scan.next_board import Thickness


class UseRecipe(NamedTuple):
    recipe: int  # its index in the settings


class ExpectThickness(NamedTuple):
    announced: tuple[Thickness, ...]


class BeltPosition(NamedTuple):
    position_mm: float
    time_ns: int


class TakeFrame(NamedTuple):
    serial: int  # of the board that the controller has triggered
    time_ns: int


class FlushScanner(NamedTuple):
    pass


class ScannerState(NamedTuple):
    """What the scanner knew at the end of a turn."""

    time_ns: int
    position_mm: float
    speed_mm_s: float
    lead_in_view_mm: float | None  # of the board that is under the camera
    faults: Mapping[str, str]
    warnings: Mapping[str, str]
    counters: Mapping[str, int]
    frame: np.ndarray | None  # the latest


class ScannedBoard(NamedTuple):
    ended: Ended
    recipe: int  # the one that the board began under
    flushes: int  # how many had been made when it began
    triggered: int | None  # the serial that `TakeFrame` gave for it


ToScanWorker = UseRecipe | ExpectThickness | BeltPosition | TakeFrame | FlushScanner | PlanRequest
FromScanWorker = ScannerState | ScannedBoard | Planned
