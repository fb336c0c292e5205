"""Where a pusher stops for a board. It pushes the trailing end, so the leading end is cut first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge.cutting.plan import Piece

MAX_SHIFT_MM = 0.8  # of a piece from its planned place


class Stop(NamedTuple):
    distance_mm: float  # from the pusher's face to the near side of the blade: the wood that the cut leaves
    piece: int | None  # the index of the piece that the cut frees


def stops_for(pieces: Sequence[Piece], length_mm: float, kerf_mm: float) -> tuple[Stop, ...]:
    """A plan allows whole millimetres for a kerf. Pieces that share cuts move a little, to keep their lengths.

    Once they have moved as far as they may, each further piece is longer by the part of a millimetre that is spare.
    """
    stops, spare_mm = [], math.ceil(kerf_mm) - kerf_mm
    for run in _runs_that_share_cuts(pieces, math.ceil(kerf_mm)):
        shift_mm = min(spare_mm * (len(run) - 1) / 2, MAX_SHIFT_MM)
        stops.append(Stop(length_mm - pieces[run[0]].start_mm - shift_mm, None))
        for index in run:
            if index != run[-1]:
                shift_mm = max(shift_mm, spare_mm - MAX_SHIFT_MM)
            stops.append(Stop(length_mm - pieces[index].end_mm - shift_mm - kerf_mm, index))
            shift_mm -= spare_mm
    return tuple(stops)


def _runs_that_share_cuts(pieces: Sequence[Piece], gap_mm: int) -> list[list[int]]:
    runs: list[list[int]] = []
    for index, piece in enumerate(pieces):
        if not index or piece.start_mm - pieces[index - 1].end_mm > gap_mm:
            runs.append([])
        runs[-1].append(index)
    return runs
