"""Teaches the `window` detector: a cube from the labelled colours, then the window and density that find most."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.board import Defect
from edge.errors import InputError
from edge.labels.labelled import Labelled
from edge.labels.scoring import Tally, score_picture
from edge.recipe.detectors import WindowSettings
from edge.teach.cubes import FOLDS, SAMPLES_A_CLASS, teach_cube
from edge.teach.dataset import extents_px
from edge.teach.evidence import at_cells, evidence_of
from edge.vision.detectors.patches import face_votes, find_patches
from edge.vision.evidence import CELL_MM, PIXEL_MM
from edge.vision.ops.cube import save_cube

_SIZES = (0.25, 0.5, 0.8)  # of the middling defect
_DENSITIES = (0.5, 0.65, 0.8, 0.9)
_TUNED_ON = 150  # pictures


def colours(examples: Sequence[Labelled], kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells' colours within the kind, and some of those on the rest of the wood."""
    rng = np.random.default_rng(seed)
    own, other = [], []
    for example in examples:
        evidence, inside = evidence_of(example.bgr, all_wood=example.patch), example.where(kind)
        face = evidence.face > 0
        own.append(evidence.colour[at_cells(inside, face) & face])
        rest = evidence.colour[at_cells(~inside & ~example.unsure(kind), face) & face]
        other.append(rest[rng.permutation(len(rest))[: 2 * SAMPLES_A_CLASS // len(examples) + 1]])
    return np.concatenate(own), np.concatenate(other)


def teach_window(
    examples: Sequence[Labelled],
    pictures: Sequence[Labelled],
    kind: str,
    path: Path,
    ratio: float,
    bits: int,
    seed: int,
) -> WindowSettings:
    """Colours come from `examples`. `pictures` are the same, with any patches pasted on clear wood."""
    own, other = colours(examples, kind, seed)
    if min(len(own), len(other)) < FOLDS:
        raise InputError(f"{kind}: its labels, or the clear wood, cover next to none of a board; check the scale")
    cube = teach_cube(own, other, ratio=ratio, bits=bits, seed=seed, label=kind)
    save_cube(path, cube)

    typical_mm = np.median(np.concatenate([extents_px(picture, kind) for picture in pictures]), axis=0) * PIXEL_MM
    windows = [np.clip(typical_mm * size, np.multiply(2, CELL_MM), (20, 60)).round().tolist() for size in _SIZES]
    tallies = dict.fromkeys(itertools.product(map(tuple, windows), _DENSITIES), Tally())
    showing = [picture for picture in pictures if kind in picture.kinds]
    clear = [picture for picture in pictures if kind not in picture.kinds]
    for picture in (each for some in (showing, clear) for each in some[:: len(some) // _TUNED_ON + 1]):
        votes, layers = face_votes(evidence_of(picture.bgr), cube), picture.layers()
        for window_mm, density in tallies:
            found = [Defect(kind, (0, 0, 0, 0), 0, 1, patch.box) for patch in find_patches(votes, window_mm, density)]
            tallies[window_mm, density] += [*score_picture(found, layers, PIXEL_MM, [kind]).values()][-1]
    best = max(tally.f1 for tally in tallies.values())
    equals = [settings for settings, tally in tallies.items() if tally.f1 == best]
    window_mm, density = equals[len(equals) // 2]  # The middle one leaves room either way on other boards.
    return WindowSettings(cube=path.name, window_mm=window_mm, density=density)
