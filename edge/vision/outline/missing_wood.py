"""Reports the parts of a whole board's face that show belt, or are too dark to show anything.

Detectors know the defects that they were taught. This needs no teaching, so a lost edge, a broken corner, an open
split or a hole of any size and shape is never clear wood.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.compiled import kernel
from edge.kinds import KINDS
from edge.vision.evidence import CELL_MM, CELL_PX, Mark
from edge.vision.outline.trace import Outline

_RIM_CELLS = 3  # A sawn edge wanders by this much.
_END_ROWS = round(8 / CELL_MM[1])  # and a sawn end is this far out of square
_DARK_SHARE = 0.3  # of the board's brightness
_MIN_WANE_MM, _MIN_HOLE_MM, _MIN_SPLIT_MM = 5, 10, 50
_MIN_CELLS = round(100 / CELL_MM[0] / CELL_MM[1])  # 100 mm2
_SLENDER = 5  # A split is this many times as long as it is wide.
_EXPLAINED = 0.5  # of a gap's box, within those of defects that a detector found
_VIVID_LEVELS, _VIVID_GAP_SHARE, _VIVID_LINE_SHARE = 25, 0.4, 0.05
_LIKE_WOOD_SHARE = 0.2  # of the board's brightness, either way
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 5, 7
_SLACK_PX = 2 * CELL_PX
_NEVER_DARK = tuple(name for name, kind in KINDS.items() if not kind.may_be_black)  # so these explain no gap


def with_missing_wood(marks: list[Mark], colour: np.ndarray, outline: Outline) -> list[Mark]:
    """`marks`, and the gaps that they do not account for. A gap takes in the marks of its kind that it touches."""
    boxes = np.array([mark.box for mark in marks]).reshape(-1, 4)
    gaps, taken_in = [], set()
    for gap in _gaps(colour, outline):
        size = np.subtract(gap.box[2:], gap.box[:2])
        shared = np.minimum(boxes[:, 2:], gap.box[2:]) - np.maximum(boxes[:, :2], gap.box[:2])
        touching = [n for n in np.flatnonzero((shared > -_SLACK_PX).all(axis=1)) if not marks[n].why_rejected]
        alike = [n for n in touching if marks[n].kind == gap.kind]
        others = [n for n in touching if marks[n].kind not in (gap.kind, *_NEVER_DARK)]
        known = (shared[alike] >= size - _SLACK_PX).all(axis=1).any()
        if not known and shared[others].clip(0).prod(axis=1).sum() < _EXPLAINED * size.prod():
            parts = np.vstack([boxes[alike], gap.box])
            gaps.append(gap._replace(box=(*parts[:, :2].min(axis=0).tolist(), *parts[:, 2:].max(axis=0).tolist())))
            taken_in.update(alike)
    return [mark for n, mark in enumerate(marks) if n not in taken_in] + gaps


def _gaps(colour: np.ndarray, outline: Outline) -> Iterator[Mark]:
    top, bottom = int(outline.box[1]) // CELL_PX + _END_ROWS, int(outline.box[3]) // CELL_PX - _END_ROWS
    width = int(np.ceil(outline.width_px / CELL_PX))
    if bottom <= top or width <= 2 * _RIM_CELLS:
        return
    lefts = _sawn_left_edge(outline.edges[top:bottom], width)
    lost, in_row = _lost_cells(colour[top:bottom], outline.on_board[top:bottom], lefts, width)
    for start, stop in _runs(in_row > 0).tolist():
        if in_row[start:stop].sum() < _MIN_CELLS:
            continue
        for x0, y0, across, along, cells in cv2.connectedComponentsWithStats(lost[start:stop])[2][1:].tolist():
            x1, y0 = x0 + across, start + y0
            if cells < _MIN_CELLS:
                continue
            x0, x1 = 0 if x0 == _RIM_CELLS else x0, width if x1 == width - _RIM_CELLS else x1
            left = int(lefts[y0 + along // 2])
            rows = slice(top + y0, top + y0 + along)
            if _is_crayon(
                colour[rows], outline.on_board[rows], outline.edges[rows], slice(max(left + x0, 0), left + x1)
            ):
                continue
            box = (left + x0) * CELL_PX, (top + y0) * CELL_PX, (left + x1) * CELL_PX, (top + y0 + along) * CELL_PX
            for kind in _kinds((x1 - x0) * CELL_MM[0], along * CELL_MM[1], at_edge=x0 == 0 or x1 == width):
                yield Mark(kind, box, cells * CELL_PX**2, 1.0)


def _is_crayon(colour: np.ndarray, on_board: np.ndarray, edges: np.ndarray, columns: slice) -> bool:
    """Whether a gap in these rows is blue, green or bright red, while the line beside the board is not."""
    blue, green, red = colour.astype(np.int16).transpose(2, 0, 1)
    vivid = (np.maximum(blue, green) > red + _VIVID_LEVELS) | (red > 2 * green + _VIVID_LEVELS)
    across = np.arange(colour.shape[1])
    beside = (across < edges[:, :1]) | (across >= edges[:, 1:])
    in_gap = (~beside & ((on_board == 0) | (green < _DARK_SHARE * green[~beside].max(initial=0))))[:, columns]
    if np.count_nonzero(vivid & beside) > _VIVID_LINE_SHARE * np.count_nonzero(beside):
        return False
    gap_cells = np.count_nonzero(in_gap) + np.count_nonzero(beside[:, columns])
    return bool(np.count_nonzero(vivid[:, columns] & in_gap) > _VIVID_GAP_SHARE * gap_cells)


def _kinds(across_mm: float, along_mm: float, at_edge: bool) -> Iterator[str]:
    if at_edge:
        if across_mm > _MIN_WANE_MM:
            yield "wane"
        return
    if along_mm >= max(_MIN_SPLIT_MM, _SLENDER * across_mm):
        yield "crack"
    if across_mm > _MIN_HOLE_MM:
        yield "knot_hole"


def _runs(flags: np.ndarray) -> np.ndarray:
    """Rows of (start, stop)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _sawn_left_edge(edges: np.ndarray, width: int) -> np.ndarray:
    """Where the left edge would be on a board of its full `width`, however it is bowed or askew."""
    lefts, by_right = edges[:, 0].copy(), edges[:, 1] - width
    narrow = lefts - by_right >= _RIM_CELLS
    # The edge that strays more is taken to have lost it all, which errs toward the lower grade.
    for start, stop in _runs(narrow):
        strays = np.ptp(edges[max(start - 1, 0) : stop + 1], axis=0)
        if strays[0] > strays[1]:
            lefts[start:stop] = by_right[start:stop]
    return lefts


@kernel
def _mean_green(colour: np.ndarray, lefts: np.ndarray, width: int) -> float:
    total = count = 0
    for y in range(0, len(colour), _SAMPLE_ROWS):
        for x in range(max(lefts[y], 0), min(lefts[y] + width, colour.shape[1]), _SAMPLE_COLUMNS):
            total, count = total + int(colour[y, x, 1]), count + 1
    return total / max(count, 1)


@kernel
def _lost_cells(
    colour: np.ndarray, on_board: np.ndarray, lefts: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The board laid straight, 1 where no wood shows; and how many such cells each row has."""
    height, view = on_board.shape
    brightness = _mean_green(colour, lefts, width)
    darkest = np.uint8(_DARK_SHARE * brightness)
    lost, in_row = np.zeros((height, width), np.uint8), np.zeros(height, np.int32)
    for y in range(height):
        left = lefts[y]
        start = min(max(left + _RIM_CELLS, 0), view)
        stop = max(min(left + width - _RIM_CELLS, view), start)
        flat, board, out = (
            colour[y, start:stop].reshape(-1),
            on_board[y, start:stop],
            lost[y, start - left : stop - left],
        )
        for x in range(len(out)):
            out[x] = (board[x] == 0) | (flat[3 * x + 1] < darkest)
        if out.sum():
            # The network may put a gap's border one cell into the wood.
            for x in range(1, len(out) - 1):
                like_wood = abs(flat[3 * x + 1] - brightness) < _LIKE_WOOD_SHARE * brightness
                if like_wood and (board[x - 1] or board[x + 1]):
                    out[x] = 0
            in_row[y] = out.sum()
    return lost, in_row
