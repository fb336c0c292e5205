"""The `cells` detector: joins the cells that the network marks into defects, and measures them."""

import math
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edge.board import KNOTS, Box
from edge.files.shipped import find_table
from edge.vision.detectors.base import Detector, Finder
from edge.vision.detectors.trace import trace_crack
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM, Evidence, Mark
from edge.vision.weights import ANY_KNOT_AT, level_of, logit_of, output_of

_Chance = Annotated[float, msgspec.Meta(ge=0.15, le=0.9999)]
_Millimetres = Annotated[float, msgspec.Meta(ge=0, le=100)]
_DEAD_ODDS = 0.8  # A knot in doubt is called dead: that errs toward the lower grade.


class Cells(Detector, tag="cells", frozen=True, kw_only=True):
    network: str = "softwood.net"
    outline: _Chance = 0.5  # the chance at which a cell belongs to a defect
    confidence: _Chance = 0.7  # the least that is reported
    join_mm: _Millimetres = 0.0  # parts this far apart along the grain are one defect
    min_area_mm2: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.0
    oversize_percent: Annotated[float, msgspec.Meta(ge=0, le=50)] = 0.0  # added across, against grading too high

    def tables(self) -> tuple[str, ...]:
        return (self.network,)

    def load(self, kind: str, folder: Path) -> Finder:
        own = output_of(find_table(self.network, folder), kind, "`sawline teach` can add it")
        output = ANY_KNOT_AT if kind in KNOTS else own
        level, sure = level_of(logit_of(self.outline)), logit_of(self.confidence)
        reach = 1 + int(self.join_mm / CELL_MM[1])
        min_area_px = self.min_area_mm2 / math.prod(PIXEL_MM)

        def mark(evidence: Evidence, box: Box, area: float, logit: float) -> Mark:
            x0, y0, x1, y1 = box
            more = (x1 - x0) * self.oversize_percent / 200
            trace = trace_crack(evidence, box) if kind == "crack" else ()
            return Mark(kind, (x0 - more, y0, x1 + more, y1), area, 1 / (1 + math.exp(-logit)), trace)

        def find(evidence: Evidence) -> list[Mark]:
            logits = evidence.logits[self.network]
            if logits.peaks[output] < level:
                return []
            return [
                mark(evidence, box, area, logit)
                for box, area, logit, knot_logits in logits.candidates(output, level, reach)
                if logit >= sure
                and area >= min_area_px
                and (kind not in KNOTS or kind == _kind_of_knot(*knot_logits))
                and (kind != "wane" or _at_an_edge(evidence.face, box))
            ]

        return find


def _kind_of_knot(sound: float, dead: float, hole: float) -> str:
    # A hole is a dead knot that fell out, so the two stand together against a sound one.
    if math.exp(dead) + math.exp(hole) < _DEAD_ODDS * math.exp(sound):
        return "sound_knot"
    return "knot_hole" if hole > dead else "dead_knot"


def _at_an_edge(face: np.ndarray, box: Box) -> bool:
    x0, y0, x1, y1 = (int(side) // CELL_PX for side in box)
    rows = face[y0 : y1 + 1]
    return x0 <= 2 or x1 + 3 >= face.shape[1] or not (rows[:, x0 - 3].all() and rows[:, x1 + 3].all())
