"""Reports what the network is sure is a defect, where no kind was sure enough to report it.

The chance of a strange defect is often shared among several kinds, so that each stays under its confidence.
"""

import math
from collections.abc import Callable

from edge.board import Box, box_around, gaps_between
from edge.files.shipped import find_table
from edge.kinds import ANY_DEFECT, ANY_KNOT, BLEMISH, BREAK, KNOTS
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings
from edge.vision.detectors.cells import at_an_edge, likeliest_member, reach_of
from edge.vision.detectors.dark_patches import dark_patches
from edge.vision.evidence import CELL_PX, PIXEL_MM, Candidate, Evidence, Mark, NetworkAnswers
from edge.vision.network.regions import FAINTEST
from edge.vision.weights import chance_of, level_of, load_weights, logit_of

Completer = Callable[[Evidence, list[Mark]], list[Mark]]

_MIN_AREA_PX = 40 / math.prod(PIXEL_MM)  # 40 mm2; anything smaller is the rim of a defect that was reported
_MIN_FAINT_PART_PX, _MIN_FAINT_SHARE = 100 / math.prod(PIXEL_MM), 0.4  # 100 mm2, and a share of the sure part
_NAMING_SHARE = 0.5  # of the chances of all kinds, for one kind to give its name
_TOUCHING_PX = 2 * CELL_PX


def unexplained_finder(recipe: Recipe) -> Completer:
    """It works by the settings of `[detect.blemish]`, and adds nothing if the recipe has none."""
    settings = recipe.detect.get(BLEMISH)
    if not isinstance(settings, CellsSettings):
        return lambda _, marks: marks
    path = find_table(settings.network, recipe.folder)
    weights = load_weights(path)
    if ANY_DEFECT not in weights.outputs:
        return lambda _, marks: marks
    network, outputs, output = str(path), weights.outputs, weights.outputs.index(ANY_DEFECT)
    rivals = [n for n, name in enumerate(outputs) if name != ANY_DEFECT and not weights.group_of(name)]
    level, reach, least_logit = level_of(logit_of(settings.outline)), reach_of(settings), logit_of(settings.confidence)

    def kind_of(candidate: Candidate, evidence: Evidence) -> str:
        """Empty if it is of a kind that the recipe does not want, or wants to be surer of."""
        chances = {outputs[n]: chance_of(candidate.member_logits[n]) for n in rivals}
        kind = max(chances, key=chances.__getitem__)
        if chances[kind] < _NAMING_SHARE * sum(chances.values()) or kind == BREAK:
            return BLEMISH
        if members := weights.groups.get(kind):
            kind = members[likeliest_member([candidate.member_logits[outputs.index(each)] for each in members])]
        own = recipe.detect.get(kind)
        if not isinstance(own, CellsSettings):  # Its own detector has seen it, and does not know it.
            return BLEMISH if own else ""
        if candidate.logit < logit_of(own.confidence) or candidate.area * math.prod(PIXEL_MM) < own.min_area_mm2:
            return ""
        return BLEMISH if own.applied_to(kind).edge_only and not at_an_edge(evidence.face, candidate.box) else kind

    def with_faint_parts(answers: NetworkAnswers, marks: list[Mark]) -> list[Mark]:
        """Of a strange knot the network may be sure only of the core. A familiar one has no large faint part."""
        if ANY_KNOT not in outputs or not any(mark.kind in KNOTS for mark in marks):
            return marks
        for part in answers.candidates_outside(
            _boxes(marks), outputs.index(ANY_KNOT), FAINTEST, 1, -math.inf, _MIN_FAINT_PART_PX
        ):
            core = max(
                (mark for mark in marks if mark.kind in KNOTS and _touch(mark.box, part.box)),
                key=lambda mark: mark.area,
                default=None,
            )
            if core and part.area > _MIN_FAINT_SHARE * core.area:
                marks = _with_mark(marks, core._replace(box=part.box, area=part.area))
        return marks

    def complete(evidence: Evidence, marks: list[Mark]) -> list[Mark]:
        marks = with_sure_parts(evidence, marks)
        for box, area in dark_patches(evidence, _boxes(marks)):
            marks = _with_mark(marks, Mark(BLEMISH, box, area, 1.0))
        return marks

    def with_sure_parts(evidence: Evidence, marks: list[Mark]) -> list[Mark]:
        answers = evidence.networks[network]
        if answers.peaks[output] < level_of(least_logit):
            return marks
        marks = with_faint_parts(answers, marks)
        for candidate in answers.candidates_outside(_boxes(marks), output, level, reach, least_logit, _MIN_AREA_PX):
            if kind := kind_of(candidate, evidence):
                marks = _with_mark(marks, Mark(kind, candidate.box, candidate.area, chance_of(candidate.logit)))
        return marks

    return complete


def _boxes(marks: list[Mark]) -> list[Box]:
    return [mark.box for mark in marks if not mark.why_rejected]


def _touch(a: Box, b: Box) -> bool:
    return max(gaps_between(a, b)) <= _TOUCHING_PX


def _with_mark(marks: list[Mark], new: Mark) -> list[Mark]:
    """A mark of the same kind that it touches was only a part of the defect."""

    def is_part(mark: Mark) -> bool:
        return mark.kind == new.kind and not mark.why_rejected and _touch(mark.box, new.box)

    parts = [new, *filter(is_part, marks)]
    whole = Mark(
        new.kind,
        box_around([part.box for part in parts]),
        sum(part.area for part in parts),
        max(part.confidence for part in parts),
        tuple(segment for part in parts for segment in part.trace),
    )
    return [*(mark for mark in marks if not is_part(mark)), whole]
