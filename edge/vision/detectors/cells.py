"""The `cells` detector: joins the cells that the network marks into defects, and measures them."""

import math
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edge.board import KNOTS
from edge.errors import InputError
from edge.shipped import find_table
from edge.vision.detectors.base import Detector, Finder
from edge.vision.evidence import CELL_MM, PIXEL_MM, Evidence, Mark
from edge.vision.regions import knot_in_pixels, regions
from edge.vision.trace import trace_crack
from edge.vision.weights import ANY_KNOT, LOGIT_STEPS, load_weights

_Chance = Annotated[float, msgspec.Meta(ge=0.15, le=0.9999)]
_Millimetres = Annotated[float, msgspec.Meta(ge=0, le=100)]


class Cells(Detector, tag="cells", frozen=True, kw_only=True):
    network: str = "softwood.net"
    outline: _Chance = 0.5  # the chance at which a cell belongs to a defect
    confidence: _Chance = 0.7  # what a defect's surest cell must reach
    join_mm: _Millimetres = 0.0  # parts this far apart along the grain are one defect
    min_area_mm2: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.0

    def tables(self) -> tuple[str, ...]:
        return (self.network,)

    def load(self, kind: str, folder: Path) -> Finder:
        path = find_table(self.network, folder)
        outputs = load_weights(path).outputs
        if kind not in outputs:
            raise InputError(f"{path}: this network was not taught {kind!r}; `sawline teach` can add it")
        is_knot = kind in KNOTS
        output = outputs.index(ANY_KNOT if is_knot else kind)
        rival = KNOTS.index(kind) if is_knot else -1
        level, sure = _level(self.outline), _level(self.confidence)
        reach = 1 + int(self.join_mm / CELL_MM[1])
        min_area_px = self.min_area_mm2 / math.prod(PIXEL_MM)

        def find(evidence: Evidence) -> list[Mark]:
            _, values, lively, peaks, seen = evidence.logits[self.network]
            if peaks[output] < sure:
                return []
            marks = []
            found = regions(values, lively, evidence.face, seen, output, level, sure, reach, rival)
            for x0, y0, x1, y1, area, confidence in found:
                if area >= min_area_px:
                    box = knot_in_pixels(evidence.grey, (x0, y0, x1, y1)) if is_knot else (x0, y0, x1, y1)
                    marks.append(
                        Mark(kind, box, area, confidence, trace_crack(evidence, box) if kind == "crack" else ())
                    )
            return marks

        return find


def _level(chance: float) -> float:
    return 128 + LOGIT_STEPS * float(np.log(chance / (1 - chance)))
