"""Trains the face network, which tells a board from the line around it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.teach.network.cells import can_teach_cells
from edge.teach.outline.wood import WoodStock
from edge.vision.outline.face import BLOCK_INPUTS, OUTPUTS, TABLE_NAME
from edge.vision.weights import Weights, save_weights

STEPS = 13_000


def teach_outline(vsb_folders: Sequence[Path], slats: Path, out: Path, steps: int = STEPS, seed: int = 0) -> None:
    """Write `outline.net` into the folder `out`. Each VSB folder holds `images`, and `slats` holds pictures."""
    if not can_teach_cells():
        raise InputError("training the face network needs PyTorch: install sawline with its `teach` extra")
    from edge.teach.outline.training import fit

    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    layers = fit(WoodStock(vsb_folders, slats, rng), steps, rng)
    save_weights(Weights(OUTPUTS, layers, inputs=BLOCK_INPUTS), out / TABLE_NAME)
