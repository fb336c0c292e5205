"""Teach the four shipped colour cubes: `python -m edge.teach.shipped.vsb_cubes VSB_TRAIN_FOLDER tables`.

The cell network takes these cubes as inputs, so it must be trained again whenever they change. For that reason
the samples are drawn here without the inspector, whose idea of a board's face may be improved at any time.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edge.images import read_image, read_mask
from edge.kinds import KNOTS
from edge.labels.labelled import VSB_MASK_VALUES
from edge.teach.cubes import SAMPLES_A_CLASS, teach_cube
from edge.vision.evidence import CELL_PX
from edge.vision.ops.cube import save_cube

_LABELS = {"blue_stain": ("blue_stain",), "knot": (*KNOTS, "cracked_knot"), "pith": ("pith",), "resin": ("resin",)}
MASK_VALUES = {kind: [VSB_MASK_VALUES[label] for label in labels] for kind, labels in _LABELS.items()}
RATIOS = {"blue_stain": 8.0, "knot": 2.0, "pith": 2.0, "resin": 2.0}  # Shaded clear wood has the colour of stain.
BELT_RED = 64  # The belt is darker than this and clear wood is brighter.
CLEAR_CELLS_A_FRAME = 16


def read_cells(folder: Path, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mean colours and mask values of every labelled cell, and of some clear ones from each frame."""
    colours, values = [], []
    for path in tqdm(sorted((folder / "images").glob("*.jpg")), desc="reading", unit="frame"):
        bgr = read_image(path)
        mask = read_mask(folder / "masks" / f"{path.stem}.png")
        rows, columns = (size // CELL_PX for size in mask.shape)
        colour = cv2.resize(bgr[: rows * CELL_PX, : columns * CELL_PX], (columns, rows), interpolation=cv2.INTER_AREA)
        value = mask[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX][:rows, :columns]
        clear = cv2.erode(((value == 0) & (colour[..., 2] > BELT_RED)).astype(np.uint8), np.ones((5, 5), np.uint8))
        chosen = np.append(np.flatnonzero(value), rng.permutation(np.flatnonzero(clear))[:CLEAR_CELLS_A_FRAME])
        colours.append(colour.reshape(-1, 3)[chosen])
        values.append(value.ravel()[chosen])
    return np.concatenate(colours), np.concatenate(values)


def classes(
    kind: str, colours: np.ndarray, values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The kind's colours and the others. A quarter of those are other defects, or all four cubes would learn "dark"."""
    own = np.isin(values, MASK_VALUES[kind])
    clear = rng.permutation(colours[values == 0])[: SAMPLES_A_CLASS * 3 // 4]
    rivals = rng.permutation(colours[(values > 0) & ~own])[: SAMPLES_A_CLASS // 4]
    return colours[own], np.concatenate([clear, rivals])


def arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds images/ and masks/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def remake_cubes(folder: Path, out: Path, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    colours, values = read_cells(folder, rng)
    for kind in MASK_VALUES:
        cube = teach_cube(*classes(kind, colours, values, rng), ratio=RATIOS[kind], seed=seed, label=kind)
        save_cube(out / f"{kind}.cube", cube)


if __name__ == "__main__":
    remake_cubes(**vars(arguments(__doc__)))
