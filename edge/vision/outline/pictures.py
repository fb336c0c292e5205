"""Quick questions about where the wood is in a picture, for those who need no whole inspection."""

import numpy as np

from edge.board import MAX_LENGTH_MM, MAX_VIEW_MM, Scale
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM
from edge.vision.ops.resample import to_working
from edge.vision.outline.blocks import cell_colours
from edge.vision.outline.borders import place_row
from edge.vision.outline.face import ON_BOARD, face_scores
from edge.vision.outline.trace import NARROWEST_CELLS, Outline, find_outline
from edge.vision.weights import level_of, logit_of

# `wood_rows` is less sure of a picture's first and last rows. Give it this much more on each side, where there is more.
CONTEXT_MM = 30
_LIKELY_BOARD = level_of(logit_of(0.75))  # Part of a board must be this plain, so that an odd belt starts none.
_END_REACH_MM = 2 * CELL_MM[1]
_SHARES_OF_VIEW = (0.8, 0.4, 0.15)  # that a board may fill: the first guesses at an unknown scale
_MEASURED_MM = 2000  # of a long board, for its width


def _outline_of(working: np.ndarray) -> Outline | None:
    rows, columns = (-size % CELL_PX for size in working.shape[:2])
    pixels = np.pad(working, ((0, rows), (0, columns), (0, 0)), "edge")
    scores = face_scores(cell_colours(pixels, PIXEL_MM))
    return find_outline(pixels, scores, np.empty_like(scores))


def face_of(bgr: np.ndarray) -> np.ndarray:
    """True on the board's pixels, in a picture at the working scale."""
    outline = _outline_of(bgr)
    if outline is None:
        return np.zeros(bgr.shape[:2], bool)
    edges_px = outline.edges_px.repeat(CELL_PX, axis=0)[: len(bgr)]
    middles = np.arange(bgr.shape[1], dtype=np.float32) + 0.5
    face: np.ndarray = (middles > edges_px[:, :1]) & (middles < edges_px[:, 1:])
    for rows in (slice(0, outline.full_rows.start), slice(outline.full_rows.stop, None)):
        at_an_end = face[rows.start * CELL_PX : rows.stop and rows.stop * CELL_PX]
        on_board = outline.on_board[rows].repeat(CELL_PX, axis=0).repeat(CELL_PX, axis=1)
        at_an_end &= on_board[: len(at_an_end), : bgr.shape[1]].view(bool)
    return face


def wood_rows(bgr: np.ndarray, mm_per_px: Scale) -> np.ndarray:
    """Whether a board crosses each row of a picture of any scale."""
    bgr = np.require(bgr, requirements=("C", "W"))
    scores = face_scores(cell_colours(bgr, mm_per_px))
    on_board = scores >= ON_BOARD
    crossed = on_board.view(np.uint8).sum(axis=1, dtype=np.uint16) >= NARROWEST_CELLS
    wood = np.zeros(len(bgr), bool)
    cell_px, reach = np.divide(CELL_MM, mm_per_px), int(_END_REACH_MM / mm_per_px[1]) + 1
    for top, bottom in np.flatnonzero(np.diff(crossed, prepend=False, append=False)).reshape(-1, 2).tolist():
        if np.count_nonzero(scores[top:bottom] >= _LIKELY_BOARD) < NARROWEST_CELLS * (bottom - top) / 2:
            continue
        ends = []
        for end, inner in ((top, min(top + 1, bottom - 1)), (bottom, max(bottom - 2, top))):
            left, right = (np.flatnonzero(on_board[inner])[[0, -1]] * cell_px[0]).astype(int).tolist()
            about = min(round(end * cell_px[1]), len(bgr))
            ends.append(round(place_row(bgr, about, left, min(right + 1, bgr.shape[1]), reach)))
        wood[ends[0] : ends[1]] = True
    return wood


def board_width_px(bgr: np.ndarray, width_mm: float) -> float:
    """The width of a board that runs down a picture with square pixels of unknown size; 0 if there is none."""
    width_px, middle = _rough_width_px(bgr, width_mm)
    if not width_px:
        return 0.0
    # The network knows wood best at its true scale, which the rough width gives.
    pixel_mm = width_mm / width_px
    if bgr.shape[1] * pixel_mm > MAX_VIEW_MM:
        return width_px  # The inspector refuses this scale, and says why.
    reach = int(_MEASURED_MM / 2 / pixel_mm) + 1
    working = to_working(bgr[max(middle - reach, 0) : middle + reach], (pixel_mm, pixel_mm))
    outline = _outline_of(working)
    return min(outline.width_px * PIXEL_MM[0] / pixel_mm, bgr.shape[1]) if outline else 0.0


def _rough_width_px(bgr: np.ndarray, width_mm: float) -> tuple[float, int]:
    """By whichever guess at the scale finds the most wood. Also the board's middle row."""
    most_px, found = 0.0, (0.0, 0)
    for share in _SHARES_OF_VIEW:
        pixel_mm = min(width_mm / share, MAX_VIEW_MM) / bgr.shape[1]
        pixel_mm = min(pixel_mm, MAX_LENGTH_MM / len(bgr))
        widths = np.count_nonzero(face_scores(cell_colours(bgr, (pixel_mm, pixel_mm))) >= ON_BOARD, axis=1)
        rows = np.flatnonzero(widths >= NARROWEST_CELLS)
        across_px, along_px = np.divide(CELL_MM, pixel_mm).tolist()
        if (area_px := widths[rows].sum() * across_px * along_px) > most_px:
            most_px = area_px
            found = float(np.quantile(widths[rows], 0.75)) * across_px, int(np.median(rows) * along_px)
    return found
