"""Teach the shipped rot tables: `python -m edge.teach.shipped.vsb_rot VSB_TRAIN_FOLDER tables`.

No real softwood rot is labelled, so rot is painted on real frames, and so is all that could be taken for it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edge.images import list_images, read_image
from edge.labels.labelled import Labelled
from edge.recipe.detectors import RotSettings
from edge.synthetic.paint import PAINTERS
from edge.teach.rot import measured, save_tables, teach_cubes, teach_rules
from edge.teach.shipped.vsb_cubes import arguments
from edge.vision.outline.pictures import face_of

PAINTINGS = ("", "", "", "rot", "rot", "rot", "water_stain", "water_stain", "wane", "blue_stain", "dirt")
FRAMES_FOR_CUBES = 800
PASSES = 3


def painted(paths: Sequence[Path], kinds: Sequence[str], drift: float, rng: np.random.Generator) -> Iterator[Labelled]:
    """Each frame with one of `kinds` painted on it. Half are under a lamp whose channels are up to `drift` out."""
    for path in paths:
        bgr, kind = read_image(path), kinds[int(rng.integers(len(kinds)))]
        mask = PAINTERS[kind](bgr, face_of(bgr), rng) if kind else np.zeros(bgr.shape[:2], bool)
        if rng.random() < 0.5:
            bgr = cv2.transform(bgr, np.diag(1 + drift * rng.uniform(-1, 1, 3)))
        yield Labelled(bgr, (mask & (kind == "rot")).view(np.uint8), {1: "rot"})


def remake_rot_tables(folder: Path, out: Path, seed: int = 0) -> None:
    cv2.setNumThreads(1)  # The frames are too small to gain from more.
    rng = np.random.default_rng(seed)
    paths = list_images([folder / "images"])
    for_cubes = list(painted(paths[:: len(paths) // FRAMES_FOR_CUBES + 1], ["rot"], 0.08, rng))
    brown, grey = teach_cubes(for_cubes, "rot", 6, seed)
    frames = tqdm(painted(paths * PASSES, PAINTINGS, 0.22, rng), total=len(paths) * PASSES, unit="frame")
    save_tables(out, RotSettings(), brown, grey, teach_rules(*measured(frames, "rot", RotSettings(), brown, grey)))


if __name__ == "__main__":
    remake_rot_tables(**vars(arguments(__doc__)))
