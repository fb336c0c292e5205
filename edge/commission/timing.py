"""How fast this machine inspects, step by step."""

import cProfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from edge.scan.optics.correction import Optics
from edge.vision.inspector import Inspector
from edge.vision.network.features import describe_cells
from edge.vision.network.output import NetworkOutput
from edge.vision.ops.grey import to_grey
from edge.vision.ops.resample import Resampler
from edge.vision.ops.susan import susan
from edge.vision.outline.face import FaceNetwork
from edge.vision.outline.picture_quality import picture_status
from edge.vision.strip_pipeline import StripPipeline

PASSING, ENDED = "while the board passes", "after its end"
_STRIP_MM = 150  # about what one camera frame adds to a board
_PARTS: dict[str, tuple[Any, ...]] = {
    "resampling": (Resampler.feed,),
    "grey and SUSAN": (to_grey, susan),
    "cell sums and cubes": (describe_cells,),
    "cell network": (StripPipeline.run_networks, NetworkOutput.index_cells),
    "outline and doubts": (FaceNetwork.advance, StripPipeline.outline, picture_status),
}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def step_seconds(inspector: Inspector, board: np.ndarray, repeats: int = 5) -> dict[str, float]:
    """The median time of each step on a board that runs down its picture, fed in strips as a node feeds it."""
    runs = [_run(inspector, board) for _ in range(repeats + 1)][1:]  # The first grows the working arrays.
    return {step: median(run[step] for run in runs) for step in runs[0]}


def _run(inspector: Inspector, board: np.ndarray) -> dict[str, float]:
    rows = max(round(_STRIP_MM / inspector.mm_per_px[1]), 1)
    strips = [partial(inspector.feed, board[y : y + rows]) for y in range(0, len(board), rows)]
    inspector.begin(board.shape[1])
    return {PASSING: sum(map(_seconds, strips)), ENDED: _seconds(inspector.finish)}


def part_seconds(inspector: Inspector, board: np.ndarray, repeats: int = 5) -> dict[str, float]:
    """The time in each part of the work, by the profiler, so that a real inspection need read no clock."""
    with cProfile.Profile() as profile:
        for _ in range(repeats):
            _run(inspector, board)
    spent = {entry.code: entry.totaltime / repeats for entry in profile.getstats()}
    parts = {name: sum(spent.get(_code(step), 0.0) for step in steps) for name, steps in _PARTS.items()}
    for detector, find in zip(inspector.recipe.detect.values(), inspector.finders.values(), strict=True):
        # Kinds with the same detector share its code, and so its entry.
        parts[f"{detector.__struct_config__.tag} detector"] = spent.get(_code(find), 0.0)
    return parts


def _code(function: Any) -> Any:
    return getattr(function, "py_func", function).__code__


def correction_seconds(optics: Optics, frame: np.ndarray, thickness_mm: float, length_mm: float) -> tuple[float, int]:
    """The time to turn and correct a board's length of frames like `frame`, and their width in pixels afterwards."""
    half = optics.height(frame, thickness_mm) // 2
    view = partial(optics.rows, frame, -half, half, thickness_mm)
    frames = length_mm / (2 * half * optics.mm_per_px[1])
    return frames * median(_seconds(view) for _ in range(5)), view().shape[1]
