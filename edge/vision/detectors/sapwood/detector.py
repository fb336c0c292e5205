"""The `sapwood` detector: bands of wood whose colour, and that of the wood round them, is the taught one (Ziadi)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.files.shipped import find_table
from edge.recipe.detectors import SapwoodSettings
from edge.vision.detectors.patches import Patch, find_patches
from edge.vision.detectors.sapwood.features import TILE_CELLS, describe
from edge.vision.detectors.sapwood.model import SapwoodModel, load_model
from edge.vision.evidence import CELL_MM, Evidence, Finder, Mark

_SURELY_HEARTWOOD = 80  # a vote below this
_PLAIN_CHANCE, _PLAIN_WIDTH_MM = 0.9, 12  # A band so sure and so wide is sapwood wherever it lies.


def sapwood_votes(model: SapwoodModel, pixels: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Each cell's chance of being sapwood, 0 to 255."""
    on_face, inputs = describe(pixels, face, model.topology)
    tiles = np.zeros(on_face.shape, np.uint8)
    tiles[on_face] = 255 * model.chance(inputs)
    return tiles.repeat(TILE_CELLS[1], axis=1).repeat(TILE_CELLS[0], axis=0)[: len(face), : face.shape[1]] * face


def sapwood_bands(
    settings: SapwoodSettings, model: SapwoodModel, evidence: Evidence
) -> Iterator[tuple[Patch, float, str]]:
    """Each patch of sapwood's colour, its mean chance, and why it is no sapwood after all."""
    votes = sapwood_votes(model, evidence.pixels, evidence.face)
    for patch in find_patches(votes, settings.window_mm, settings.density):
        down, over = patch.cells
        from_left = (evidence.face[down] & (votes[down] < _SURELY_HEARTWOOD)).cumsum(axis=1, dtype=np.int16)
        cells_in = np.minimum(from_left[:, over], from_left[:, -1:] - from_left[:, over])
        rows_at_edge = (patch.inside & (cells_in * CELL_MM[0] <= settings.from_edge_mm)).any(axis=1)
        # The sheen beside a knot may touch true sapwood for a few rows, and that does not make it sapwood.
        least_rows = settings.density * min(settings.window_mm[1] / CELL_MM[1], len(rows_at_edge))
        chance = float(votes[patch.cells][patch.inside].mean()) / 255
        plain = chance >= _PLAIN_CHANCE and patch.inside.sum(axis=1).mean() * CELL_MM[0] >= _PLAIN_WIDTH_MM
        streak = not plain and np.count_nonzero(rows_at_edge) < least_rows
        yield patch, chance, "reaches neither edge, as sapwood would" if streak else ""


def sapwood_finder(settings: SapwoodSettings, kind: str, folder: Path) -> Finder:
    model = load_model(find_table(settings.model, folder))
    return lambda evidence: [
        Mark(kind, patch.box, patch.area, chance, why_rejected=why)
        for patch, chance, why in sapwood_bands(settings, model, evidence)
    ]
