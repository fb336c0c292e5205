"""The `sapwood` detector, scored on rendered boards and on an oak lamella."""

import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from edge.images import read_image
from edge.labels.labelled import Labelled, resized
from edge.recipe.detectors import SapwoodSettings
from edge.teach.evidence import evidence_of
from edge.teach.sapwood import teach_sapwood
from edge.turning import upright
from edge.vision.detectors.sapwood.detector import sapwood_bands
from edge.vision.detectors.sapwood.model import load_model
from edge.vision.evidence import CELL_MM, CELL_PX
from edge.vision.ops.resample import to_working

LAMELLA_MM = (0.1, 0.1)  # assumed: its scale is not recorded
# Model-labelled boxes, all in the left half of the picture.
LAMELLA_PATCHES = {1: [(80, 690, 650, 900), (950, 740, 1650, 980)], 0: [(80, 60, 800, 560), (900, 100, 1650, 620)]}
LAMELLA_BORDER = ((1723, 735), (2400, 780), (3400, 885))  # model-labelled: sapwood lies below it


def marked(model, evidence):
    """Each reported patch, as a mask of cells."""
    for patch, _, why_rejected in sapwood_bands(SapwoodSettings(), model, evidence):
        if not why_rejected:
            cells = np.zeros(evidence.face.shape, bool)
            cells[patch.cells] = patch.inside
            yield cells


def in_cells(mask, evidence):
    cells = np.zeros(evidence.face.shape, bool)
    sampled = mask[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX][: len(cells), : cells.shape[1]]
    cells[: len(sampled), : sampled.shape[1]] = sampled
    return cells & (evidence.face > 0)


def judge(model, boards):
    """A region of at least 5 x 50 mm is correct when 80% of it is marked. A mark is false when mostly off sapwood."""
    tally = Counter(correct=0, partial=0, missed=0, false=0)
    for board in boards:
        evidence = evidence_of(board.bgr)
        truth, marks = in_cells(board.mask, evidence), list(marked(model, evidence))
        tally["false"] += sum(truth[mark].mean() < 0.5 for mark in marks)
        covered = np.any([np.zeros_like(truth), *marks], axis=0)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(truth.view(np.uint8))
        for label in range(1, count):
            if (stats[label, 2:4] * CELL_MM >= (5, 50)).all():
                share = covered[labels == label].mean()
                tally["correct" if share >= 0.8 else "partial" if share else "missed"] += 1
    return tally


def lamella(shared, learner="mlp", model=None):
    """The shares of the sapwood, and of the heartwood, that are marked in the half that was not taught."""
    bgr = read_image(shared / "data/oak/lamellae/0020.jpg")
    if model is None:
        patches = [
            Labelled(cut := bgr[y0:y1, x0:x1], np.full(cut.shape[:2], value, np.uint8), {1: "sapwood"}, patch=True)
            for value, boxes in LAMELLA_PATCHES.items()
            for x0, y0, x1, y1 in boxes
        ]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "oak.sap")
            teach_sapwood([p.at_working_scale(LAMELLA_MM, "left") for p in patches], "sapwood", path, learner=learner)
            model = load_model(path)
    half = slice(20, -20), slice(LAMELLA_BORDER[0][0], LAMELLA_BORDER[-1][0])
    border = np.interp(np.arange(bgr.shape[1]), *zip(*LAMELLA_BORDER, strict=True))
    sapwood = (np.arange(len(bgr))[:, None] > border).astype(np.uint8)[half]
    working = to_working(upright(bgr[half], "left"), LAMELLA_MM)
    evidence = evidence_of(working, all_wood=True)
    truth = in_cells(resized(upright(sapwood, "left"), working.shape), evidence)
    covered = np.any([np.zeros_like(truth), *marked(model, evidence)], axis=0)
    return covered[truth].mean(), covered[~truth & (evidence.face > 0)].mean()
