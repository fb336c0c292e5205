"""The `cells` detector: joins the cells that the network marks into defects, and measures them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.board import Box
from edge.errors import InputError
from edge.files.shipped import find_table
from edge.recipe.detectors import CellsSettings
from edge.vision.detectors.trace import trace_crack
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM, Evidence, Finder, Mark
from edge.vision.weights import chance_of, level_of, load_weights, logit_of, output_of

_WORSE_KIND_ODDS = 0.9  # Below 1, so that a knot in doubt is called dead: that errs toward the lower grade.
_NEAR_EDGE_CELLS = 3
_USUAL_LENGTH_PX = 20 / PIXEL_MM[1]  # `length_weight` changes nothing at this length.


def cells_finder(settings: CellsSettings, kind: str, folder: Path) -> Finder:
    path, traits = find_table(settings.network, folder), settings.applied_to(kind)
    network, output = str(path), output_of(path, kind, "`sawline teach` can add it")
    weights = load_weights(path)
    if (group := weights.group_of(kind)) != traits.group:
        taught = f"as one of the group {group!r}" if group else "in no group"
        raise InputError(f'{path}: this network was taught {kind!r} {taught}; set group = "{group}" in [detect.{kind}]')
    members = weights.groups.get(group, ())
    output = weights.outputs.index(group) if group else output
    level, least_logit = level_of(logit_of(settings.outline)), logit_of(settings.confidence)
    reach = reach_of(settings)
    min_area_px = settings.min_area_mm2 / math.prod(PIXEL_MM)

    def mark(evidence: Evidence, box: Box, area: float, logit: float) -> Mark:
        x0, y0, x1, y1 = box
        each_side = (x1 - x0) * settings.oversize_percent / 200
        trace = trace_crack(evidence, box) if traits.trace else ()
        return Mark(kind, (x0 - each_side, y0, x1 + each_side, y1), area, chance_of(logit), trace)

    def with_length(logit: float, box: Box) -> float:
        return logit + settings.length_weight * math.log2(max(box[3] - box[1], 1) / _USUAL_LENGTH_PX)

    def find(evidence: Evidence) -> list[Mark]:
        answers = evidence.networks[network]
        if answers.peaks[output] < level:
            return []
        return [
            mark(evidence, box, area, logit)
            for box, area, peak, member_logits in answers.candidates(output, level, reach, settings.close_up_share)
            if (logit := with_length(peak, box)) >= least_logit
            and area >= min_area_px
            and (not group or kind == members[likeliest_member(member_logits)])
            and (not traits.edge_only or at_an_edge(evidence.face, box))
        ]

    return find


def reach_of(settings: CellsSettings) -> int:
    """How many rows apart two cells of one defect may be."""
    return 1 + int(settings.join_mm / CELL_MM[1])


def likeliest_member(logits: Sequence[float]) -> int:
    """Which of a group's kinds a defect is. The worse kinds count together against the first, which is the mildest."""
    mildest, *worse = logits
    if sum(map(math.exp, worse)) < _WORSE_KIND_ODDS * math.exp(mildest):
        return 0
    return 1 + worse.index(max(worse))


def at_an_edge(face: np.ndarray, box: Box) -> bool:
    x0, y0, x1, y1 = (int(side) // CELL_PX for side in box)
    rows, left, right = face[y0 : y1 + 1], x0 - _NEAR_EDGE_CELLS, x1 + _NEAR_EDGE_CELLS
    return left < 0 or right >= face.shape[1] or not (rows[:, left].all() and rows[:, right].all())
