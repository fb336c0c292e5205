"""Finds the defect within a box, so that the clear wood beside it is not taught as a defect too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.kinds import kind_named
from edge.labels.labelled import UNKNOWN, Labelled
from edge.labels.regions import regions_of
from edge.teach.evidence import evidence_of
from edge.vision.evidence import CELL_PX, PIXEL_MM
from edge.vision.outline.pictures import face_of
from edge.vision.strip_pipeline import StripPipeline
from edge.vision.weights import level_of, load_weights

_SEEN = level_of(0.5)  # a chance of 0.62


def shrink_box_labels(examples: Sequence[Labelled], network: Path | None) -> Iterator[Labelled]:
    """In a box the label stays where `network` sees its kind, or else on the darkest wood. The rest is unknown."""
    pipeline = StripPipeline(PIXEL_MM, {"start": load_weights(network)} if network else {})
    for example in examples:
        if not example.boxed:
            yield example
            continue
        face, mask = face_of(example.bgr), example.mask.copy()
        grey = cv2.blur(cv2.cvtColor(example.bgr, cv2.COLOR_BGR2GRAY), (3, 3))
        logits = evidence_of(example.bgr, pipeline=pipeline).networks.get("start")
        for kind in example.kinds:
            seen, output = np.zeros_like(face), kind_named(kind).group or kind
            if logits and kind_named(kind).thin_or_small and output in logits.outputs:
                cells = logits.values[..., logits.outputs.index(output)] >= _SEEN
                seen = cells.repeat(CELL_PX, 0).repeat(CELL_PX, 1)[: len(mask), : mask.shape[1]]
            for window, box in regions_of(example.where(kind)):
                wood = box & face[window]
                kept = wood & seen[window]
                if not kept.any() and wood.any():
                    kept = wood & (grey[window] <= _darker_than(grey[window][wood], kind))
                mask[window][box & ~kept] = UNKNOWN
        yield replace(example, mask=mask, boxed=False)


def _darker_than(levels: np.ndarray, kind: str) -> float:
    if kind_named(kind).thin_or_small:
        return float(np.percentile(levels, (0.2, 50)).mean())
    return float(cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0])
