"""One blade that cuts at any list of positions. A piece is what lies between two kerfs."""

import math
from typing import TYPE_CHECKING

from edge.cutting.saws.base import Saw, Sawing
from edge.cutting.sizes import Lengths

if TYPE_CHECKING:
    from edge.cutting.search import Search


class Crosscut(Saw, frozen=True, kw_only=True, tag="crosscut"):
    @property
    def gap_mm(self) -> int:
        return math.ceil(self.kerf_mm)

    @property
    def trims_mm(self) -> tuple[int, int]:
        last_cut_mm = self.dead_end_mm + self.gap_mm if self.dead_end_mm else 0
        return self.end_trim_mm, max(self.end_trim_mm, last_cut_mm)

    def saw(self, search: "Search", lengths: Lengths, fence_at_trailing_end: bool) -> Sawing:
        leading_mm, trailing_mm = self.trims_mm
        pieces = search.anywhere(leading_mm, search.length_mm - trailing_mm, self.gap_mm)
        before_mm, after_mm = (self.gap_mm + 1) // 2, self.gap_mm // 2
        cuts_mm = {cut for piece in pieces for cut in (piece.start_mm - before_mm, piece.end_mm + after_mm)}
        return Sawing(pieces, tuple(sorted(cuts_mm)))
