"""The `line` detector: dark lines along the grain, with pith told from cracks (Jabo 2.2.1.1, 4.2.2, 5.4)."""

import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from edge.board import Box
from edge.files.shipped import find_table
from edge.recipe.detectors import LineSettings
from edge.vision.detectors.patches import face_votes
from edge.vision.detectors.trace import dark_edges
from edge.vision.evidence import CELL_PX, PIXEL_MM, Evidence, Finder, Mark
from edge.vision.ops.cube import load_cube
from edge.vision.ops.hough import HoughSettings, hough_segments
from edge.vision.ops.susan import edges_of

_JOINED = np.ones((5, 3), np.uint8)  # Segments within 11 mm along and 2 mm across are one line.
_WOOD_BETWEEN = 1.1  # Two strands are apart if what lies between them is this much brighter than both.
_MAX_PARALLEL_SHARE = 0.25


def line_finder(settings: LineSettings, kind: str, folder: Path) -> Finder:
    """As `[detect.pith]` it reports the lines that look like pith; under any other kind, the rest."""
    cube = load_cube(find_table(settings.pith_cube, folder))
    reach_px = math.ceil(settings.widest_mm / PIXEL_MM[0])

    def find(evidence: Evidence) -> list[Mark]:
        dark = np.empty_like(evidence.grey)
        dark_edges(evidence.grey, edges_of(evidence.grey, 0, len(dark)), settings.darkness, reach_px, 0, dark)
        dark &= evidence.face.repeat(CELL_PX, axis=1).repeat(CELL_PX, axis=0)
        # A wide picture holds more lines.
        search = HoughSettings(lines_a_band=max(dark.shape[1] // 64, 4))
        brown = face_votes(evidence, cube)
        marks = []
        for segments in _lines(hough_segments(dark, search), evidence.face.shape):
            strands = _Strands(segments, evidence.grey)
            if strands.length_mm >= settings.min_length_mm and _is_pith(settings, strands, brown) == (kind == "pith"):
                marks.append(strands.mark(kind))
        return marks

    return find


def _is_pith(settings: LineSettings, strands: "_Strands", brown: np.ndarray) -> bool:
    """Pith is brown, straight and single. A crack is grey, wanders, or runs beside itself."""
    return (
        brown[strands.ys // CELL_PX, strands.middles // CELL_PX].mean() >= 255 * settings.pith_density
        and strands.bend_mm() <= settings.pith_bend_mm
        and strands.parallel_share() <= _MAX_PARALLEL_SHARE
    )


def _lines(segments: np.ndarray, cells: tuple[int, ...]) -> list[list[Box]]:
    """The segments, grouped with their neighbours."""
    ends = np.clip(segments // CELL_PX, 0, (cells[1] - 1, cells[0] - 1) * 2).astype(np.int32)
    drawn = np.zeros(cells, np.uint8)
    cv2.polylines(drawn, list(ends.reshape(-1, 2, 2)), False, (1,))
    _, labels = cv2.connectedComponents(cv2.dilate(drawn, _JOINED))
    lines = defaultdict(list)
    for label, segment in zip(labels[ends[:, 1], ends[:, 0]].tolist(), segments.tolist(), strict=True):
        lines[label].append(tuple(segment))
    return list(lines.values())


class _Strands:
    """One line's leftmost and rightmost segment, on each row of pixels that it crosses."""

    def __init__(self, segments: list[Box], grey: np.ndarray) -> None:
        self.segments, self.grey = segments, grey
        top, bottom = int(min(s[1] for s in segments)), int(max(s[3] for s in segments))
        lefts, rights = np.full(bottom - top, np.inf), np.full(bottom - top, -np.inf)
        for x0, y0, x1, y1 in segments:
            rows = slice(int(y0) - top, int(y1) - top)
            xs = x0 + (x1 - x0) / (y1 - y0) * np.arange(0.5, y1 - y0)
            lefts[rows], rights[rows] = np.minimum(lefts[rows], xs), np.maximum(rights[rows], xs)
        crossed = np.flatnonzero(lefts <= rights)
        self.ys = top + crossed
        self.lefts, self.rights = np.clip([lefts[crossed], rights[crossed]], 0, grey.shape[1] - 1).astype(int)
        self.middles = (self.lefts + self.rights) // 2
        self.length_mm = len(crossed) * PIXEL_MM[1]

    def bend_mm(self) -> float:
        """How far the line strays from the straight one between its ends."""
        chord = np.interp(self.ys, self.ys[[0, -1]], self.middles[[0, -1]])
        return float(np.abs(self.middles - chord).max()) * PIXEL_MM[0]

    def parallel_share(self) -> float:
        """The share of rows with wood between two strands. Pith's two borders are parallel too, but enclose dark."""
        strands = np.maximum(self.grey[self.ys, self.lefts], self.grey[self.ys, self.rights])
        return float(np.mean(self.grey[self.ys, self.middles] > _WOOD_BETWEEN * strands))

    def mark(self, kind: str) -> Mark:
        box = (float(self.lefts.min()), float(self.ys[0]), float(self.rights.max() + 1), float(self.ys[-1] + 1))
        area = float((self.rights - self.lefts + 1).sum())
        return Mark(kind, box, area, len(self.ys) / (box[3] - box[1]), _longest_strand(self.segments))


def _longest_strand(segments: list[Box]) -> tuple[Box, ...]:
    """Segments that share no row, longest first, so that the two lips of a crack do not double its length."""
    top = int(min(s[1] for s in segments))
    taken = np.zeros(int(max(s[3] for s in segments)) - top, bool)
    strand = []
    for segment in sorted(segments, key=lambda s: s[1] - s[3]):
        rows = taken[int(segment[1]) - top : int(segment[3]) - top]
        if not rows.any():
            rows[:] = True
            strand.append(segment)
    return tuple(sorted(strand, key=lambda s: s[1]))
