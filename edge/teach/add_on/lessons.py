"""Compares what a recipe reports with the labels, and says for each cell and output what should change."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import Box, Status
from edge.kinds import ANY_DEFECT, ANY_KNOT, BLEMISH, HARMLESS, KNOTS, kind_named
from edge.labels.labelled import CLEAR, UNKNOWN, Labelled
from edge.labels.regions import Window, regions_of
from edge.labels.scoring import LEAST_COVERED, LEAST_ON_LABELS
from edge.vision.detectors.dark_patches import dark_patches
from edge.vision.evidence import CELL_PX
from edge.vision.inspector import Inspector
from edge.vision.weights import level_of

_BROAD_COVERED = 0.85  # Wane, stain and rot are graded by their size, so a part of one is not enough.
_CELL_SHARE = 0.2  # A cell has a label if this much of it has.
_ONE_CELL, _TWO_CELLS = np.ones((3, 3), np.uint8), np.ones((3, 5), np.uint8)
_RAISES_AGAIN = {ANY_DEFECT: level_of(0), ANY_KNOT: level_of(-1.5)}  # See `edge.vision.detectors.unexplained`.


class Aim(IntEnum):
    KEEP = 0
    MAY_RISE = 1
    MAY_FALL = 2
    FREE = 3
    RAISE = 4
    LOWER = 5


class Lesson(NamedTuple):
    output: str
    aim: Aim
    cells: Window
    on_clear_wood: bool = False


class Marked(NamedTuple):
    """A picture at the working scale, with its sides cut to whole cells."""

    bgr: np.ndarray
    face: np.ndarray  # cells
    clear: np.ndarray  # cells that the labels call clear wood
    aims: dict[str, np.ndarray]  # by output, for each cell; an output that is left out is kept
    lessons: list[Lesson]
    defects: list[Window]  # all that was reported


def output_for(kind: str) -> str:
    """The output that says whether the kind is there."""
    return ANY_KNOT if kind in KNOTS else kind


def mark_mistakes(
    inspector: Inspector, network: str, drawn: Labelled, tight: Labelled, kinds: Collection[str], named: Collection[str]
) -> Marked:
    """Only `kinds` get lessons. Unlabelled wood is free of the `named` kinds, and may hold any other.

    `tight` is `drawn` with its boxes shrunk to their defects.
    """
    found = inspector.inspect(drawn.bgr)
    if found.status is Status.NO_BOARD:
        nothing = np.zeros([max(side // CELL_PX, 1) for side in drawn.mask.shape], bool)
        return Marked(drawn.bgr, nothing, nothing, {}, [], [])
    reports = found.defects
    teacher = _Teacher(inspector, network, drawn, tight, [(each.kind, _window(each.box_px)) for each in reports])
    for output in dict.fromkeys(map(output_for, kinds)):
        teacher.teach_missed(output)
        teacher.teach_false(output, drawn.all_kinds or output in map(output_for, named))
    if set(KNOTS) <= set(kinds):
        teacher.teach_kinds_of_knot()
    teacher.teach_harmless(everywhere=BLEMISH in kinds and (drawn.all_kinds or BLEMISH in named))
    rows, columns = teacher.face.shape
    bgr, defects = drawn.bgr[: rows * CELL_PX, : columns * CELL_PX], [cells for _, cells in teacher.reports]
    return Marked(bgr, teacher.face, teacher.clear, teacher.aims, teacher.lessons, defects)


class _Teacher:
    def __init__(
        self, inspector: Inspector, network: str, drawn: Labelled, tight: Labelled, reports: list[tuple[str, Window]]
    ) -> None:
        self._drawn, self._tight, self.reports, self._kinds = drawn, tight, reports, drawn.kinds
        self._rows, self._columns = (max(side // CELL_PX, 1) for side in drawn.mask.shape)
        self._evidence = inspector.pipeline.evidence()
        self._answers = self._evidence.networks[network]
        self.face = self._evidence.face[: self._rows, : self._columns] > 0
        # A dismissed crack is a strip of clear wood that may be narrower than a cell.
        self.clear = self._cells(drawn.mask == CLEAR) & ~self._cells((drawn.mask != CLEAR) & (drawn.mask != UNKNOWN))
        self.aims: dict[str, np.ndarray] = {}
        self.lessons: list[Lesson] = []

    def teach_missed(self, output: str) -> None:
        if not (kinds := _kinds_of(output) & self._kinds):
            return
        drawn, tight = self._labelled(self._drawn, kinds), self._labelled(self._tight, kinds) & self.face
        covered, aims = self._covered(_kinds_of(output)), self._aims(output)
        thin = all(kind in (ANY_KNOT, *KNOTS) or kind_named(kind).thin_or_small for kind in kinds)
        for cells, own in regions_of(drawn):
            defect = own & tight[cells]
            if defect.any() and covered[cells][defect].mean() < (LEAST_COVERED if thin else _BROAD_COVERED):
                rim = _with_rim(cells)
                aims[rim][_grown(tight[rim], _ONE_CELL) & (aims[rim] == Aim.KEEP)] = Aim.MAY_RISE
                self._teach(Lesson(output, Aim.RAISE, cells), defect)
            elif not thin:
                aims[cells][defect] = Aim.MAY_RISE

    def teach_false(self, output: str, clear_is_known: bool) -> None:
        kinds = _kinds_of(output)
        if not (reports := [cells for kind, cells in self.reports if kind in kinds]) or not clear_is_known:
            return
        fair = _grown(self._labelled(self._drawn, kinds & self._kinds), _TWO_CELLS)
        unsure = self._cells(self._drawn.unsure(KNOTS[0] if output == ANY_KNOT else output)) & ~self.clear
        for cells in reports:
            if fair[cells].size and (fair[cells] | unsure[cells]).mean() < LEAST_ON_LABELS:
                on_clear_wood = bool(self.clear[cells].mean() > 0.5)
                self._lower(output, cells, ~(fair | unsure), on_clear_wood)
                # On another kind's label there is a defect, which must stay a blemish if that kind is not learnt.
                if on_clear_wood:
                    self._quieten(cells, but=output)

    def teach_kinds_of_knot(self) -> None:
        for kind in sorted(self._kinds & set(KNOTS)):
            right, tight = self._covered({kind}), self._labelled(self._tight, {kind}) & self.face
            for cells, own in regions_of(self._labelled(self._drawn, {kind})):
                own &= tight[cells]
                if own.any() and not right[cells][own].any():
                    for member in KNOTS:
                        self._aims(member)[_with_rim(cells)] = Aim.FREE
                        self._teach(Lesson(member, Aim.RAISE if member == kind else Aim.LOWER, cells), own)

    def teach_harmless(self, everywhere: bool) -> None:
        """Dark patches are reported without the network, so they need an output that speaks against them."""
        quietened = np.zeros_like(self.face)
        for lesson in self.lessons:
            quietened[lesson.cells] |= lesson.on_clear_wood
        for box, _ in dark_patches(self._evidence, []):
            cells = _window(box)
            if self.clear[cells].mean() > 1 - LEAST_ON_LABELS and (everywhere or quietened[cells].any()):
                green = self._evidence.colour[: self._rows, : self._columns, 1]
                dark = green[cells] < (np.percentile(green[cells], 20) + np.median(green[self.face])) / 2
                self._aims(HARMLESS)[_with_rim(cells)] = Aim.FREE
                self._teach(Lesson(HARMLESS, Aim.RAISE, cells), dark & self.clear[cells])
                self._quieten(cells, but=HARMLESS)

    def _quieten(self, cells: Window, but: str) -> None:
        for output, level in _RAISES_AGAIN.items():
            if output != but and output in self._answers.outputs:
                levels = self._answers.values[: self._rows, : self._columns, self._answers.outputs.index(output)]
                if (levels[cells][self.clear[cells]] >= level).any():
                    self._lower(output, cells, self.clear, on_clear_wood=True)

    def _lower(self, output: str, cells: Window, allowed: np.ndarray, on_clear_wood: bool) -> None:
        """The faint rim of a false report may go with it, though nobody has called that clear."""
        near = self._aims(output)[_with_rim(_with_rim(cells))]
        near[near == Aim.KEEP] = Aim.MAY_FALL
        self._teach(Lesson(output, Aim.LOWER, _with_rim(cells), on_clear_wood), allowed[_with_rim(cells)])

    def _teach(self, lesson: Lesson, where: np.ndarray) -> None:
        self._aims(lesson.output)[lesson.cells][where] = lesson.aim
        self.lessons.append(lesson)

    def _aims(self, output: str) -> np.ndarray:
        return self.aims.setdefault(output, np.zeros(self.face.shape, np.uint8))

    def _covered(self, kinds: Collection[str]) -> np.ndarray:
        covered = np.zeros_like(self.face)
        for kind, cells in self.reports:
            covered[cells] |= kind in kinds
        return covered

    def _labelled(self, labelled: Labelled, kinds: Collection[str]) -> np.ndarray:
        return self._cells(labelled.where(*kinds)) if kinds else np.zeros_like(self.face)

    def _cells(self, pixels: np.ndarray) -> np.ndarray:
        whole = pixels[: self._rows * CELL_PX, : self._columns * CELL_PX].view(np.uint8) * np.uint8(255)
        return cv2.resize(whole, (self._columns, self._rows), interpolation=cv2.INTER_AREA) > 255 * _CELL_SHARE


def _kinds_of(output: str) -> set[str]:
    return {output, *KNOTS} if output == ANY_KNOT else {output}


def _window(box: Box | Sequence[int]) -> Window:
    x0, y0, x1, y1 = (max(int(side), 0) for side in box)
    return slice(y0 // CELL_PX, -(-y1 // CELL_PX)), slice(x0 // CELL_PX, -(-x1 // CELL_PX))


def _with_rim(cells: Window) -> Window:
    rows, columns = (slice(max(side.start - 1, 0), side.stop + 1) for side in cells)
    return rows, columns


def _grown(cells: np.ndarray, by: np.ndarray) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), by).view(bool)
