"""Reports what is plainly a defect, where no detector was sure enough to report it.

The network's chance for a strange defect is often shared among several kinds, or spread thinly over its area.
"""

import math

from edge.board import Box, box_around, gaps_between
from edge.files.shipped import find_table
from edge.kinds import ANY_DEFECT, ANY_KNOT, BLEMISH, BREAK, HARMLESS, KNOTS
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings
from edge.vision.detectors.arches import unless_an_arch
from edge.vision.detectors.cells import at_an_edge, likeliest_member, reach_of
from edge.vision.detectors.dark_patches import brightness_share, dark_patches
from edge.vision.evidence import CELL_PX, PIXEL_MM, Candidate, Evidence, Mark, NetworkAnswers
from edge.vision.network.regions import FAINTEST
from edge.vision.weights import chance_of, level_of, load_weights, logit_of

_PIXEL_MM2 = math.prod(PIXEL_MM)
_MIN_SURE_PX, _MIN_FAINT_PX = 40 / _PIXEL_MM2, 100 / _PIXEL_MM2  # Anything smaller is the rim of a reported defect.
_MIN_FAINT_TO_SURE = 1.5  # A familiar knot has no faint part that is this many times its own area.
# What a faint area with no sure part must reach somewhere. A swirl of grain is as pale as the wood around it.
_DARK_KNOT_LOGIT, _PALE_KNOT_LOGIT = logit_of(0.27), logit_of(0.6)
_DARK_KNOT_SHARE, _MIN_PALE_PX = 0.85, 400 / _PIXEL_MM2
_NAMING_SHARE, _UNRIVALLED_SHARE = 0.5, 0.8  # of the chances of all kinds
_OVERRULING_LOGIT = logit_of(0.95)
_HARMLESS_SHARE = 0.8  # of a dark patch
_TOUCHING_PX = 2 * CELL_PX


class UnexplainedFinder:
    """Works by the settings of `[detect.blemish]`. It keeps no state between boards."""

    def __init__(self, recipe: Recipe, settings: CellsSettings) -> None:
        path = find_table(settings.network, recipe.folder)
        self._detectors, self._settings = recipe.detect, settings
        self._network, self._weights = str(path), load_weights(path)
        self._outputs = {name: n for n, name in enumerate(self._weights.outputs)}
        self._rivals = [
            name for name in self._outputs if name not in (ANY_DEFECT, HARMLESS) and not self._weights.group_of(name)
        ]

    def completed(self, evidence: Evidence, marks: list[Mark]) -> list[Mark]:
        if ANY_DEFECT in self._outputs:
            answers = evidence.networks[self._network]
            marks = self._with_sure_areas(evidence, answers, self._with_faint_knots(evidence, answers, marks))
            marks = [unless_an_arch(evidence, mark) for mark in marks]
        for box, area in dark_patches(evidence, _boxes(marks)):
            if self._is_harmless(evidence, box, area):
                continue
            is_long = (box[3] - box[1]) * PIXEL_MM[1] > (box[2] - box[0]) * PIXEL_MM[0]
            is_wane = is_long and "wane" in self._detectors and at_an_edge(evidence.face, box)
            marks = _with_mark(marks, Mark("wane" if is_wane else BLEMISH, box, area, 1.0))
        return marks

    def _is_harmless(self, evidence: Evidence, box: Box, area: float) -> bool:
        """Whether a mill has taught that dark patches like this one are clear wood."""
        if HARMLESS not in self._outputs:
            return False
        x0, y0, x1, y1 = (int(side) // CELL_PX for side in box)
        levels = evidence.networks[self._network].values[y0:y1, x0:x1, self._outputs[HARMLESS]]
        return bool((levels >= level_of(0)).sum() * CELL_PX**2 >= _HARMLESS_SHARE * area)

    def _with_faint_knots(self, evidence: Evidence, answers: NetworkAnswers, marks: list[Mark]) -> list[Mark]:
        output = self._outputs[ANY_KNOT]
        if answers.peaks[output] < level_of(_DARK_KNOT_LOGIT):
            return marks
        for part in answers.candidates_outside(_boxes(marks), output, FAINTEST, 1, -math.inf, _MIN_FAINT_PX):
            cores = [mark for mark in marks if mark.kind in KNOTS and _touch(mark.box, part.box)]
            core = max(cores, key=lambda mark: mark.area, default=None)
            if core and part.area <= _MIN_FAINT_TO_SURE * core.area:
                continue
            if core and core.kind != "knot_hole":  # The wood beside a hole is no hole.
                marks = _with_mark(marks, core._replace(box=part.box, area=part.area))
            elif (kind := self._member_of(ANY_KNOT, part)) in self._detectors and _is_knot(evidence, answers, part):
                marks = [*marks, Mark(kind, part.box, part.area, chance_of(part.logit))]
        return marks

    def _with_sure_areas(self, evidence: Evidence, answers: NetworkAnswers, marks: list[Mark]) -> list[Mark]:
        output, least_logit = self._outputs[ANY_DEFECT], logit_of(self._settings.confidence)
        if answers.peaks[output] < level_of(least_logit):
            return marks
        level, reach = level_of(logit_of(self._settings.outline)), reach_of(self._settings)
        for area in answers.candidates_outside(_boxes(marks), output, level, reach, least_logit, _MIN_SURE_PX):
            if kind := self._kind_of(area, evidence):
                marks = _with_mark(marks, Mark(kind, area.box, area.area, chance_of(area.logit)))
        return marks

    def _member_of(self, group: str, area: Candidate) -> str:
        members = self._weights.groups[group]
        return members[likeliest_member([area.member_logits[self._outputs[name]] for name in members])]

    def _kind_of(self, area: Candidate, evidence: Evidence) -> str:
        """Empty if it is of a kind that the recipe does not want, or wants to be surer of."""
        chances = {name: chance_of(area.member_logits[self._outputs[name]]) for name in self._rivals}
        kind = max(chances, key=chances.__getitem__)
        share = chances[kind] / sum(chances.values())
        if share < _NAMING_SHARE or kind == BREAK:
            return BLEMISH
        if kind in self._weights.groups:
            kind = self._member_of(kind, area)
        elif share > _UNRIVALLED_SHARE and area.logit < _OVERRULING_LOGIT:
            return ""  # There is no doubt of its kind, and its own detector has turned it down.
        own = self._detectors.get(kind)
        if not isinstance(own, CellsSettings):  # A detector of another sort has seen it, and does not know it.
            return BLEMISH if own else ""
        if area.logit < logit_of(own.confidence) or area.area * _PIXEL_MM2 < own.min_area_mm2:
            return ""
        return BLEMISH if own.applied_to(kind).edge_only and not at_an_edge(evidence.face, area.box) else kind


def unexplained_finder(recipe: Recipe) -> UnexplainedFinder | None:
    settings = recipe.detect.get(BLEMISH)
    return UnexplainedFinder(recipe, settings) if isinstance(settings, CellsSettings) else None


def _is_knot(evidence: Evidence, answers: NetworkAnswers, part: Candidate) -> bool:
    if part.logit > _PALE_KNOT_LOGIT and part.area > _MIN_PALE_PX:
        return True
    if part.logit <= _DARK_KNOT_LOGIT:
        return False
    levels = answers.values[..., answers.outputs.index(ANY_KNOT)]
    return brightness_share(evidence, levels, FAINTEST, part.box) < _DARK_KNOT_SHARE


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
