"""What the ports' thread and the scanning thread tell each other. They share nothing but these frozen values."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge.board import Face
from edge.node.boards.planning import Planned, PlanRequest
from edge.recipe import Recipe
from edge.scan.events import Ended, Gap, Joined
from edge.scan.faces.scanner import Inspectors
from edge.scan.next_board import Thickness


class UseRecipe(NamedTuple):
    recipe: int  # its index in the settings


class ReplaceRecipe(NamedTuple):
    """For the boards that begin from now on."""

    recipe: int
    rules: Recipe
    inspectors: Inspectors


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
    tail_in_view_mm: float | None  # where the board under the camera ends, once the photocell has seen that
    faults: Mapping[str, str]
    warnings: Mapping[str, str]
    counters: Mapping[str, int]
    frames: Mapping[Face, np.ndarray]  # each camera's latest


class ScanStart(NamedTuple):
    """Wood has come into view. Its `Ended` follows, before the next of these."""

    lead_mm: float
    is_rest: bool
    recipe: int | None  # which the board keeps; None if none had been chosen
    rules: Recipe | None  # that recipe as it was then
    flushes: int  # how many the scanner had heard of
    triggered: int | None  # the serial that `TakeFrame` gave for it


ToScanWorker = UseRecipe | ReplaceRecipe | ExpectThickness | BeltPosition | TakeFrame | FlushScanner | PlanRequest
FromScanWorker = ScannerState | ScanStart | Ended | Joined | Gap | Planned
