"""Remakes the shipped sapwood model from rendered hardwood: python -m edge.teach.shipped.hardwood"""

from pathlib import Path

import numpy as np
from tqdm import trange

from edge.files.shipped import TABLES
from edge.labels.labelled import Labelled
from edge.recipe.detectors import SapwoodSettings
from edge.synthetic.hardwood import render_hardwood
from edge.teach.sapwood import fit, labelled_tiles
from edge.vision.detectors.sapwood.features import Topology
from edge.vision.detectors.sapwood.model import save_model

_FIRST_SEED = 1_000_000  # Tests and the simulator render boards from low seeds.


def labelled_hardwood(seed: int, length_mm: float) -> Labelled:
    board, sapwood = render_hardwood(seed, length_mm=length_mm)
    return Labelled(board.bgr, sapwood.view(np.uint8), {1: "sapwood"})


def remake_sapwood_model(out: Path) -> None:
    boards = (labelled_hardwood(seed, 1000) for seed in trange(_FIRST_SEED, _FIRST_SEED + 200, unit="board"))
    rng, topology = np.random.default_rng(0), Topology()
    save_model(
        fit(*labelled_tiles(boards, "sapwood", topology, rng), topology, "mlp", rng), out / SapwoodSettings().model
    )


if __name__ == "__main__":
    remake_sapwood_model(TABLES)
