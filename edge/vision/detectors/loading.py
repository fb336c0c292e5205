"""From a recipe's settings to the function that finds a kind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.recipe.detectors import (
    CellsSettings,
    DetectorSettings,
    LineSettings,
    RotSettings,
    SapwoodSettings,
    WindowSettings,
)
from edge.vision.detectors.cells import cells_finder
from edge.vision.detectors.line import line_finder
from edge.vision.detectors.rot.detector import rot_finder
from edge.vision.detectors.sapwood.detector import sapwood_finder
from edge.vision.detectors.window import window_finder
from edge.vision.evidence import Finder

_LOADERS: dict[type[DetectorSettings], Callable[[Any, str, Path], Finder]] = {
    CellsSettings: cells_finder,
    LineSettings: line_finder,
    RotSettings: rot_finder,
    SapwoodSettings: sapwood_finder,
    WindowSettings: window_finder,
}


def load_finder(settings: DetectorSettings, kind: str, folder: Path) -> Finder:
    """Read the tables for a recipe in `folder`. The result keeps no state between boards."""
    return _LOADERS[type(settings)](settings, kind, folder)
