"""From a board's pixels to its defects, for a whole picture or strip by strip."""

import math
from pathlib import Path
from typing import get_args

import numpy as np

from edge.board import MAX_LENGTH_MM, MAX_VIEW_MM, Box, Defect, Inspection, Scale, Status, Travel
from edge.errors import InputError
from edge.recipe import Recipe, load_recipe
from edge.recipe.detectors import CellsSettings
from edge.turning import box_in_picture, upright
from edge.vision.detectors.breaks import with_breaks
from edge.vision.detectors.loading import load_finder
from edge.vision.detectors.ring_waves import ring_waves
from edge.vision.detectors.trace import trace_crack
from edge.vision.detectors.unexplained import unexplained_finder
from edge.vision.evidence import CELL_MM, CELL_PX, Mark
from edge.vision.outline.joint import has_joint
from edge.vision.outline.middle_line import middle_line_mm
from edge.vision.outline.missing_wood import with_missing_wood
from edge.vision.outline.picture_quality import picture_status
from edge.vision.outline.pictures import wood_rows
from edge.vision.outline.trace import Outline
from edge.vision.strip_pipeline import StripPipeline
from edge.vision.warm_up import SPECIMEN_MM_PER_PX, SPECIMEN_WIDTH_PX, specimen, suspect_everything
from edge.vision.weights import load_weights
from edge.vision.working_picture import WorkingPicture

_SCALES_MM = (0.01, 10.0)
_MAX_BELT_MM = 2000  # before and after the longest board
# The board so far is examined each time it has grown by this much. The share keeps the time in step with its length.
_EARLY_ROWS, _EARLY_SHARE = round(400 / CELL_MM[1]), 0.1


class Inspector:
    """Keeps its working arrays between boards, so give each thread one of its own."""

    def __init__(
        self,
        mm_per_px: Scale | float,
        threads: int = 1,
        recipe: str | Path | Recipe = "softwood",
        travel: Travel = "down",
    ) -> None:
        across, along = (mm_per_px, mm_per_px) if isinstance(mm_per_px, int | float) else mm_per_px
        if not all(_SCALES_MM[0] <= scale <= _SCALES_MM[1] for scale in (across, along)):
            raise InputError(
                f"a scale of {across:g}x{along:g} mm a pixel is not from {_SCALES_MM[0]} to {_SCALES_MM[1]:g}"
            )
        if travel not in get_args(Travel):
            raise InputError(f"travel is one of {', '.join(get_args(Travel))}, not {travel!r}")
        self.mm_per_px, self.travel = (float(across), float(along)), travel
        self.recipe = load_recipe(recipe)
        detectors, folder = self.recipe.detect, self.recipe.folder
        self.finders = {kind: load_finder(settings, kind, folder) for kind, settings in detectors.items()}
        self._traced_kinds = self.recipe.traced_kinds()
        self._unexplained = unexplained_finder(self.recipe)
        self._weights = {str(path): load_weights(path) for path in self.recipe.networks().values()}
        if len({weights.cubes.tobytes() for weights in self._weights.values()}) > 1:
            raise InputError(f"recipe {self.recipe.name}: its networks were trained with different cubes")
        self._too_coarse = self.recipe.is_too_coarse(self.mm_per_px)
        self.pipeline = StripPipeline(self.mm_per_px, self._weights, threads)
        self._early_finders = [self.finders[kind] for kind, own in detectors.items() if isinstance(own, CellsSettings)]
        self._examined_rows = 0

    def inspect(self, bgr: np.ndarray) -> Inspection:
        """Inspect a picture: uint8, rows by columns by blue, green and red."""
        bgr = upright(_checked(bgr), self.travel)
        self.begin(bgr.shape[1])
        self._add(bgr, ended=True)
        return self._conclude()

    def begin(self, width_px: int) -> None:
        """Start a board that will come as strips of rows, leading end first. Any open board is dropped."""
        if width_px * self.mm_per_px[0] > MAX_VIEW_MM:
            raise InputError(
                f"{width_px * self.mm_per_px[0]:.0f} mm across at this scale, and the limit is {MAX_VIEW_MM} mm; "
                "check the scale and the direction of travel"
            )
        self.pipeline.begin(width_px)
        self._examined_rows = 2 * _EARLY_ROWS  # A short board is quick to conclude as it is.

    def feed(self, bgr: np.ndarray, near_end: bool = False) -> None:
        """Work that is done ahead would only delay the result of a board that is `near_end`."""
        self._add(_checked(bgr), ended=False)
        rows = self.pipeline.cell_rows
        if not near_end and rows - self._examined_rows >= max(_EARLY_ROWS, _EARLY_SHARE * rows):
            self._examined_rows = rows
            self._examine_early()

    def finish(self) -> Inspection:
        self.pipeline.add(self.pipeline.pixels[:0], ended=True)
        return self._conclude()

    def take_picture(self, found: Inspection) -> WorkingPicture | None:
        """The picture of the inspection that has just ended. It can be taken only once."""
        step, bgr = self.pipeline.resampler.step, self.pipeline.take_pixels()
        mm_per_px = step[0] * self.mm_per_px[0], step[1] * self.mm_per_px[1]
        return WorkingPicture(bgr, mm_per_px, step, found.board_px) if bgr.size else None

    def warm_up(self) -> None:
        """Compile and load every kernel that a board can need, so that the first one does not wait."""
        pipeline = StripPipeline(SPECIMEN_MM_PER_PX, self._weights)
        pipeline.begin(SPECIMEN_WIDTH_PX)
        pipeline.add(specimen(), ended=True)
        wood_rows(specimen(), SPECIMEN_MM_PER_PX)
        outline = pipeline.outline()
        assert outline is not None
        picture_status(pipeline.grey, pipeline.colour, pipeline.features, outline, self.recipe.surface)
        with_missing_wood([], pipeline.colour, outline)
        evidence = pipeline.evidence()
        suspect_everything(pipeline.outputs.values(), evidence)
        for find in self.finders.values():
            find(evidence)
        if self._unexplained:
            self._unexplained.completed(evidence, [])
            ring_waves(evidence, *(slice(0, size) for size in evidence.face.shape))
        # The close-up network turns the made-up crack down, so no finder has traced one.
        trace_crack(evidence, outline.box)

    def _add(self, bgr: np.ndarray, ended: bool) -> None:
        resampler = self.pipeline.resampler
        if bgr.shape[1] != resampler.source_width_px:
            raise InputError(f"a strip {bgr.shape[1]} pixels wide, for a board begun at {resampler.source_width_px}")
        length_mm = (resampler.source_rows + len(bgr)) * self.mm_per_px[1]
        if length_mm > MAX_LENGTH_MM + _MAX_BELT_MM:
            raise InputError(f"{length_mm:.0f} mm long at this scale, and a board's limit is {MAX_LENGTH_MM} mm")
        self.pipeline.add(bgr, ended)

    def _examine_early(self) -> None:
        """The answers are thrown away, but their costly parts stay in the memo for `_conclude`."""
        pipeline = self.pipeline
        pipeline.settle()
        if outline := pipeline.outline():
            self._status(outline)
            evidence, rows = pipeline.evidence(), outline.full_rows
            has_joint(evidence.pixels, outline.edges_px, rows.start, rows.stop, pipeline.memo)
            for find in self._early_finders:
                find(evidence)

    def _status(self, outline: Outline) -> Status:
        own = self.pipeline
        status = picture_status(own.grey, own.colour, own.features, outline, self.recipe.surface, own.memo)
        return Status.TOO_COARSE if self._too_coarse else status

    def _conclude(self) -> Inspection:
        pipeline, looked_for = self.pipeline, tuple(self.finders)
        outline = pipeline.outline()
        if outline is None:
            return Inspection(Status.NO_BOARD, outline=Status.NO_BOARD, looked_for=looked_for)
        status, evidence = self._status(outline), pipeline.evidence()
        marks = [mark for find in self.finders.values() for mark in find(evidence)]
        marks = with_breaks(marks, self._traced_kinds, evidence.face)
        if self._unexplained:
            marks = self._unexplained.completed(evidence, marks)
        if outline.status is Status.OK:
            marks = with_missing_wood(marks, pipeline.colour, outline)
        ruler = _Ruler(self, outline)
        defects = [ruler.defect(mark) for mark in sorted(marks, key=lambda mark: (mark.box[1], mark.box[0]))]
        whole = outline.status is Status.OK
        line_mm = middle_line_mm(outline, (ruler.across_mm, ruler.along_mm)).round(1).tolist() if whole else []
        return Inspection(
            status,
            tuple(defect for defect in defects if not defect.why_rejected),
            length_mm=round((outline.box[3] - outline.box[1]) * ruler.along_mm, 1),
            width_mm=round(outline.width_px * ruler.across_mm, 1),
            board_px=ruler.box_px(outline.box),
            outline=outline.status,
            looked_for=looked_for,
            rejected=tuple(defect for defect in defects if defect.why_rejected),
            crook_mm=max(map(abs, line_mm), default=None),
            middle_line_mm=tuple(mm + 0.0 for mm in line_mm),  # The sum turns -0.0 into 0.0.
        )


def _checked(bgr: np.ndarray) -> np.ndarray:
    if not isinstance(bgr, np.ndarray) or bgr.dtype != np.uint8 or bgr.shape[2:] != (3,) or not bgr.shape[1]:
        raise InputError("a picture is a uint8 array of rows, columns and three channels: blue, green, red")
    return bgr


class _Ruler:
    """Turns working pixels into millimetres on the board, and into the picture's own pixels."""

    def __init__(self, inspector: Inspector, outline: Outline) -> None:
        resampler = inspector.pipeline.resampler
        self.step, self.size_px = resampler.step, (resampler.source_width_px, resampler.source_rows)
        self.across_mm, self.along_mm = self.step[0] * inspector.mm_per_px[0], self.step[1] * inspector.mm_per_px[1]
        self.outline, self.travel = outline, inspector.travel

    def box_px(self, box: Box) -> tuple[int, int, int, int]:
        across, along = self.step
        return box_in_picture(
            (box[0] * across, box[1] * along, box[2] * across, box[3] * along), self.size_px, self.travel
        )

    def defect(self, mark: Mark) -> Defect:
        _, top, _, bottom = self.outline.box
        x0, y0, x1, y1 = mark.box
        y0, y1 = max(min(y0, bottom - 1), top), min(max(y1, top + 1), bottom)
        # From the edge beside the defect, since a board may lie askew.
        left = min(float(self.outline.edges_px[int(y0 + y1) // (2 * CELL_PX), 0]), x0)

        def in_mm(box: Box) -> Box:
            return (
                round((box[0] - left) * self.across_mm, 1),
                round((box[1] - top) * self.along_mm, 1),
                round((box[2] - left) * self.across_mm, 1),
                round((box[3] - top) * self.along_mm, 1),
            )

        trace = tuple(map(in_mm, mark.trace))
        return Defect(
            mark.kind,
            in_mm((x0, y0, x1, y1)),
            round(mark.area * self.across_mm * self.along_mm, 1),
            round(mark.confidence, 3),
            self.box_px((x0, y0, x1, y1)),
            trace_mm=trace,
            traced_length_mm=round(sum(math.dist(ends[:2], ends[2:]) for ends in trace), 1),
            why_rejected=mark.why_rejected,
        )
