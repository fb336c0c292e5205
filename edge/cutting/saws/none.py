"""A stage that only grades and sorts. The whole board is its one piece, and there are no cuts."""

from typing import TYPE_CHECKING

import numpy as np

from edge.cutting.saws.base import Saw, Sawing
from edge.cutting.sizes import Lengths

if TYPE_CHECKING:
    from edge.cutting.search import Search


class NoSaw(Saw, frozen=True, kw_only=True, tag="none"):
    @property
    def trims_mm(self) -> tuple[int, int]:
        return 0, 0

    def saw(self, search: "Search", lengths: Lengths, fence_at_trailing_end: bool) -> Sawing:
        """The board is sold as the longest of the recipe's lengths that it holds, or fills an order of its length."""
        own_mm = search.length_mm - lengths.overlength_mm
        stock_mm = range(lengths.min_mm, min(lengths.max_mm, own_mm) + 1, lengths.step_mm)
        longest_mm = stock_mm[-1] if stock_mm else 0
        next_mm = longest_mm + lengths.step_mm if stock_mm else lengths.min_mm
        if next_mm <= lengths.max_mm and next_mm - own_mm <= min(self.tolerance_mm, own_mm - longest_mm):
            longest_mm = next_mm
        near_mm = np.arange(own_mm - self.tolerance_mm, own_mm + self.tolerance_mm + 1)
        spans = np.tile((0, search.length_mm), (len(near_mm), 1))
        ordered = search.best_of(spans, near_mm, stock=False)
        return Sawing(ordered or search.best_of(spans[:1], np.array([longest_mm]), orders=False))
