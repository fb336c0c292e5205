"""From the face network's scores to a board's outline: its edges row by row, its ends, and the face to search."""

import math
from bisect import bisect_left
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32, int32

from edge.board import Box, Status
from edge.compiled import kernel
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM
from edge.vision.memo import NO_MEMO, Memo, sections
from edge.vision.outline.borders import place_edges
from edge.vision.outline.ends import End, find_end, is_seen
from edge.vision.outline.face import ON_BOARD
from edge.vision.outline.joint import has_joint

NARROWEST_CELLS = round(12 / CELL_MM[0])  # Anything narrower is a chip or a splinter.
_SHORTEST_ROWS = round(20 / CELL_MM[1])
# Apart from the largest piece of wood, a piece counts if it is this long, or nearly as wide as that one.
_OTHER_PIECE_ROWS, _OTHER_PIECE_WIDTH = round(100 / CELL_MM[1]), 0.6
_CHIP_ROWS = round(16 / CELL_MM[1])  # either way: shorter bulges of an edge are chips and splinters
_DENT_ROWS = round(33 / CELL_MM[1])  # either way: shorter dents in an edge are dark knots and notches
_FULL_ROWS = round(200 / CELL_MM[1])  # A board is as wide as it is for this long; the rest has lost an edge.
_WANDER_PX = 3 / PIXEL_MM[0]  # A sawn board's width varies by this much.
_END_ROWS = round(25 / CELL_MM[1])  # Near an end, and for this long anywhere, an edge may do as it likes.
_WIDTH_SHARES = (0.55, 1.3)  # of the full width: outside these, it is not one board
_HOLLOW_SHARE = 0.7  # of the length: belt down this much of the middle is the gap between two boards
_MIXED_CELL = 0.25  # A cell belongs to the board if the board covers this much of it.


class Outline(NamedTuple):
    box: Box  # working pixels: across, the median edges; along, the middle of each end
    width_px: float
    edges_px: np.ndarray  # per cell row: the left and the right edge, without splinters and dents; 0 off the board
    edges: np.ndarray  # the same as the board's first cell and one past its last
    on_board: np.ndarray  # per cell: 0 where the line shows
    full_rows: slice  # of cells: those that neither end crosses
    status: Status  # OK if one whole board is in view


def find_outline(pixels: np.ndarray, scores: np.ndarray, face: np.ndarray, memo: Memo = NO_MEMO) -> Outline | None:
    """The board in a picture at the working scale, or None. Fills `face` with 1 for each cell to search."""
    face[:] = 0
    on_board, top, bottom, pieces = _pieces_of_board(scores)
    if not pieces:
        return None
    edges_px = _found_edges(pixels, on_board, memo)
    width_px = _full_width(edges_px[top:bottom])
    if not width_px:
        return None
    edges = np.empty(edges_px.shape, int32)
    _steady_edges(edges_px, top, bottom, pixels.shape[1], edges)
    # An end may slant by up to 45 degrees.
    slant_rows = min(int(width_px * PIXEL_MM[0] / CELL_MM[1]), (bottom - top) // 2)
    lead = find_end(pixels, on_board, edges[top + slant_rows], 1)
    tail = find_end(pixels, on_board, edges[bottom - 1 - slant_rows], -1)
    if tail.middle_px <= lead.middle_px:
        lead, tail = End(top * CELL_PX, top, 1), End(min(bottom * CELL_PX, len(pixels)), bottom, -1)
    _fill_face(face, edges, on_board, lead.inner_row, tail.inner_row)
    left_px, right_px = np.sort(edges_px[top:bottom], axis=0)[(bottom - top) // 2].tolist()
    box = (left_px, lead.middle_px, right_px, tail.middle_px)
    if box == (0, 0, pixels.shape[1], len(pixels)):
        # With no edge and no end in view, a patch that is unlike wood is a defect, and must be searched.
        face[:], edges_px[:], edges[:], on_board[:] = 1, (0, right_px), (0, face.shape[1]), 1
    elif width_px > pixels.shape[1] - _WANDER_PX and (lead.middle_px == 0 or tail.middle_px == len(pixels)):
        # Such a close-up gets no cuts, and what looks like belt between two parts of its wood may be a defect.
        rows = slice(top + _END_ROWS, max(bottom - _END_ROWS, 0))
        face[rows, 1:-1] |= (face[rows].sum(axis=1) < _WIDTH_SHARES[0] * face.shape[1])[:, None]
        box = (left_px, min(box[1], rows.start * CELL_PX), right_px, max(box[3], rows.stop * CELL_PX))
    full_rows = slice(lead.inner_row, tail.inner_row)
    outline = Outline(box, width_px, edges_px, edges, on_board, full_rows, Status.END_NOT_SEEN)
    if not (is_seen(lead, pixels, scores, edges) and is_seen(tail, pixels, scores, edges)):
        return outline
    body = slice(lead.inner_row + _END_ROWS, max(tail.inner_row - _END_ROWS, 0))
    if _is_cut_off(outline, body, pixels.shape[1]):
        return outline._replace(status=Status.EDGE_NOT_SEEN)
    if pieces > 1 or _is_misshapen(outline, body) or has_joint(pixels, edges_px, lead.inner_row, tail.inner_row, memo):
        return outline._replace(status=Status.NOT_ONE_BOARD)
    return outline._replace(status=Status.OK)


def _pieces_of_board(scores: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """The cells of all the wood that is too large to be waste, its first row, one past its last, and its pieces."""
    on_board = (scores >= ON_BOARD).view(np.uint8)
    borders = cv2.findContours(on_board, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    top, bottom, pieces, widest = len(scores), 0, 0, 0.0
    for border in sorted(borders, key=cv2.contourArea, reverse=True):
        _, y, _, rows = cv2.boundingRect(border)
        width = cv2.contourArea(border) / max(rows - 1, 1) + 1
        large = rows >= _OTHER_PIECE_ROWS or rows == len(scores) or width >= _OTHER_PIECE_WIDTH * widest
        if large and width >= NARROWEST_CELLS and rows >= min(_SHORTEST_ROWS, len(scores)):
            top, bottom, pieces, widest = min(top, y), max(bottom, y + rows), pieces + 1, max(widest, width)
        else:
            cv2.drawContours(on_board, [border], 0, (0,), cv2.FILLED)
    return on_board, top, bottom, pieces


def _found_edges(pixels: np.ndarray, on_board: np.ndarray, memo: Memo) -> np.ndarray:
    if not memo.settled_px:  # A whole picture is spared the keys.
        return place_edges(pixels, on_board)
    parts = []
    for start, stop in sections(0, len(on_board)):
        key = place_edges, start, on_board[start:stop].tobytes()
        parts.append(memo.answer(key, stop * CELL_PX, place_edges, pixels[start * CELL_PX :], on_board[start:stop]))
    return np.concatenate(parts)


def _is_cut_off(outline: Outline, body: slice, view_px: int) -> bool:
    if outline.box[0] == 0 or outline.box[2] == view_px:
        return True
    left, right = outline.edges_px[body].T
    narrowed = ((left == 0) | (right == view_px)) & (right > 0) & (right - left < outline.width_px - _WANDER_PX)
    return bool(np.count_nonzero(narrowed) > _END_ROWS)


def _is_misshapen(outline: Outline, body: slice) -> bool:
    left, right = outline.edges_px[body].T
    shares = (right - left) / outline.width_px
    odd = (shares < _WIDTH_SHARES[0]) | (shares > _WIDTH_SHARES[1])
    hollow = outline.on_board[body].sum(axis=1, dtype=np.uint16) * CELL_PX < right - left - _WANDER_PX
    return bool(np.count_nonzero(odd) > _END_ROWS or np.count_nonzero(hollow) > _HOLLOW_SHARE * len(hollow))


def _full_width(edges_px: np.ndarray) -> float:
    """The board's mean width where it has both its edges."""
    widths = np.sort(edges_px[:, 1] - edges_px[:, 0]).tolist()
    widest = widths[-1 - min(_FULL_ROWS, len(widths) // 4)]
    usual = widths[(bisect_left(widths, widest - _WANDER_PX) + len(widths)) // 2]
    return fmean(widths[bisect_left(widths, usual - _WANDER_PX / 2) : bisect_left(widths, usual + _WANDER_PX / 2)])


@kernel
def _keep_extreme(values: np.ndarray, reach: int, sign: float32, padded: np.ndarray) -> None:
    """Replace each of `values` by the highest within `reach`, or with a `sign` of -1 by the lowest."""
    for y in range(len(values) + 2 * reach):
        padded[y] = sign * values[min(max(y - reach, 0), len(values) - 1)]
    for y in range(len(values)):
        values[y] = padded[y]
    for shift in range(1, 2 * reach + 1):
        shifted = padded[shift:]
        for y in range(len(values)):
            values[y] = shifted[y] if shifted[y] > values[y] else values[y]
    for y in range(len(values)):
        values[y] *= sign


@kernel
def _steady_edges(edges_px: np.ndarray, top: int, bottom: int, view_px: int, edges: np.ndarray) -> None:
    """Take the splinters and dents out of `edges_px`, and fill `edges` with the same in cells."""
    view, rows = float32(view_px), bottom - top
    room = np.empty((3, rows + 2 * _DENT_ROWS), float32)  # the belt's width on each side of the board, and a spare
    for y in range(rows):
        room[1, y] = view - edges_px[top + y, 1]
        room[0, y] = view if room[1, y] == view else edges_px[top + y, 0]
    for side in range(2):
        for reach, sign in ((_CHIP_ROWS, 1), (_CHIP_ROWS, -1), (_DENT_ROWS, -1), (_DENT_ROWS, 1)):
            _keep_extreme(room[side, :rows], reach, float32(sign), room[2])
    for y in range(len(edges_px)):
        left = right = float32(0)
        if top <= y < bottom and room[0, y - top] < view - room[1, y - top]:
            left, right = room[0, y - top], view - room[1, y - top]
        edges_px[y, 0], edges_px[y, 1] = left, right
        edges[y, 0], edges[y, 1] = left / CELL_PX + _MIXED_CELL, math.ceil(right / CELL_PX - _MIXED_CELL)


@kernel
def _fill_face(face: np.ndarray, edges: np.ndarray, on_board: np.ndarray, first_row: int, end_row: int) -> None:
    """All between the edges but their own cells. In the rows that an end crosses, only what is board."""
    for y in range(len(face)):
        left, right = edges[y]
        start, stop = left + (left > 0), max(right - (right < face.shape[1]), 0)
        searched, board, whole_row = face[y, start:stop], on_board[y, start:stop], np.uint8(first_row <= y < end_row)
        for x in range(len(searched)):
            searched[x] = board[x] | whole_row
