"""Calls a crack that crosses most of the board a break, also when it was found in parts."""

import numpy as np

from edge.board import Box, box_around, gaps_between
from edge.kinds import BREAK
from edge.vision.evidence import CELL_PX, PIXEL_MM, Mark

_MOST_OF_THE_WIDTH = 0.5
# A harmless crack may wander over half of a narrow face, so there a break is longer than this or crosses nearly all.
_LEAST_PX, _NEARLY_ALL = 40 / PIXEL_MM[0], 0.85
_LARGEST_GAP_PX = (30 / PIXEL_MM[0], 15 / PIXEL_MM[1])  # across, along: a knot may hide this much of a break
_MIN_SLANT = 0.4  # across over along; a straighter crack is no part of another
_MAX_SKEW = 0.1  # of a board on the belt, also across over along
_ASPECT = PIXEL_MM[1] / PIXEL_MM[0]


def with_breaks(marks: list[Mark], traced_kinds: frozenset[str], face: np.ndarray) -> list[Mark]:
    """`marks`, with a break for each chain of cracks that is wide enough. Lesser marks of kind `break` are dropped.

    A crack stays a crack too, since limits count its length.
    """
    cracks = [mark for mark in marks if not mark.why_rejected and (mark.kind == BREAK or mark.kind in traced_kinds)]
    if not cracks:
        return marks
    breaks = []
    for chain in _chains(cracks):
        box = box_around([mark.box for mark in chain])
        if _crosses_most(box, face):
            breaks.append(Mark(BREAK, box, sum(mark.area for mark in chain), max(mark.confidence for mark in chain)))
    return [mark for mark in marks if mark.kind != BREAK] + breaks


def _chains(cracks: list[Mark]) -> list[list[Mark]]:
    alone = [[mark] for mark in cracks if not _is_slanting(mark)]
    chains: list[list[Mark]] = []
    for mark in filter(_is_slanting, cracks):
        near = [any(_are_near(mark.box, other.box) for other in chain) for chain in chains]
        joined = [mark, *(other for chain, is_near in zip(chains, near, strict=True) if is_near for other in chain)]
        chains = [joined, *(chain for chain, is_near in zip(chains, near, strict=True) if not is_near)]
    return alone + chains


def _is_slanting(mark: Mark) -> bool:
    x0, y0, x1, y1 = mark.box
    return mark.kind == BREAK or x1 - x0 > _MIN_SLANT * _ASPECT * (y1 - y0)


def _are_near(a: Box, b: Box) -> bool:
    return all(gap < most for gap, most in zip(gaps_between(a, b), _LARGEST_GAP_PX, strict=True))


def _crosses_most(box: Box, face: np.ndarray) -> bool:
    x0, y0, x1, y1 = box
    rows = face[max(int(y0) // CELL_PX, 0) : int(y1) // CELL_PX + 1]
    rows = rows[rows.any(axis=1)]
    if not len(rows):
        return False
    # On a board that lies askew, a crack along the grain crosses the picture and not the board.
    skew_px = min(abs(int(rows[0].argmax()) - int(rows[-1].argmax())) * CELL_PX, _MAX_SKEW * _ASPECT * (y1 - y0))
    width_px = int(rows.sum(axis=1).max()) * CELL_PX
    return x1 - x0 - skew_px > max(_MOST_OF_THE_WIDTH * width_px, min(_LEAST_PX, _NEARLY_ALL * width_px))
