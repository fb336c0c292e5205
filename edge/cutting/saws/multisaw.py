"""A row of saws at a fixed pitch, and a fence that shifts the board along it. Pieces run between blade centres.

Saws at an even pitch cannot add an overlength. A trimmer that does has saw 0 set out from the others by that much,
and each board then gives one piece, which begins at saw 0.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from edge.cutting.saws.base import Saw, Sawing
from edge.cutting.sizes import Lengths

if TYPE_CHECKING:
    from edge.cutting.search import Choice, Search


class Multisaw(Saw, frozen=True, kw_only=True, tag="multisaw"):
    @property
    def blades_mm(self) -> list[int]:
        """Each saw's distance from saw 0."""
        return [0, *(self.set_out_mm + saw * self.pitch_mm for saw in range(1, self.saws))]

    def possible_mm(self, wanted_mm: range, lengths: Lengths) -> range:
        extra_mm = lengths.overlength_mm - self.set_out_mm
        first = next((mm for mm in wanted_mm[: self.pitch_mm] if (mm + extra_mm) % self.pitch_mm == 0), wanted_mm.stop)
        stop = min(wanted_mm.stop, self.pitch_mm * (self.saws - 1) - extra_mm + 1)
        whole_pitches = range(first, stop, math.lcm(wanted_mm.step, self.pitch_mm))
        return whole_pitches if first + extra_mm else whole_pitches[1:]

    def saw(self, search: "Search", lengths: Lengths, fence_at_trailing_end: bool) -> Sawing:
        fences_mm, blades_mm = np.arange(self.fence_mm[0], self.fence_mm[1] + 1), self.blades_mm
        choose = self._from_saw_0 if self.set_out_mm else self._between_any_saws
        setting, pieces = choose(search, fences_mm, lengths, fence_at_trailing_end)
        if not pieces:
            return Sawing(())
        fence_mm = int(fences_mm[setting])
        cuts_mm = sorted({cut for piece in pieces for cut in (piece.start_mm, piece.end_mm)})
        from_fence_mm = (search.length_mm - cut if fence_at_trailing_end else cut for cut in cuts_mm)
        saw_mask = sum(1 << blades_mm.index(cut - fence_mm) for cut in from_fence_mm)
        return Sawing(pieces, tuple(cuts_mm), fence_mm, saw_mask)

    def _between_any_saws(
        self, search: "Search", fences_mm: np.ndarray, lengths: Lengths, trailing: bool
    ) -> tuple[int, list["Choice"]]:
        first_saw = np.maximum(-((fences_mm - self.end_trim_mm) // self.pitch_mm), 0)
        last_saw = np.minimum((search.length_mm - self.end_trim_mm - fences_mm) // self.pitch_mm, self.saws - 1)
        near_mm, far_mm = fences_mm + first_saw * self.pitch_mm, fences_mm + last_saw * self.pitch_mm
        spans = _from_leading_end(near_mm, far_mm, search.length_mm, trailing)
        setting = _most_forgiving(search.worth_on_grids(spans, self.pitch_mm))
        first_mm, last_mm = spans[setting].tolist()
        return setting, search.on_grid(first_mm, last_mm, self.pitch_mm)

    def _from_saw_0(
        self, search: "Search", fences_mm: np.ndarray, lengths: Lengths, trailing: bool
    ) -> tuple[int, list["Choice"]]:
        cut_mm = np.array(self.blades_mm[1:])
        near_mm, far_mm = np.broadcast_arrays(fences_mm[:, None], fences_mm[:, None] + cut_mm)
        spans = _from_leading_end(near_mm, far_mm, search.length_mm, trailing)
        on_board = (near_mm >= self.end_trim_mm) & (far_mm <= search.length_mm - self.end_trim_mm)
        nominal_mm = np.where(on_board, cut_mm - lengths.overlength_mm, 0)
        worth = search.worth_of_each(spans.reshape(-1, 2), nominal_mm.ravel()).reshape(nominal_mm.shape)
        setting = _most_forgiving(worth.max(axis=1))
        return setting, search.best_of(spans[setting], nominal_mm[setting])


def _from_leading_end(near_mm: np.ndarray, far_mm: np.ndarray, length_mm: int, trailing: bool) -> np.ndarray:
    """Distances from the end at the fence, as pairs of (start, end) on the board."""
    return np.stack((length_mm - far_mm, length_mm - near_mm) if trailing else (near_mm, far_mm), axis=-1)


def _most_forgiving(worth: np.ndarray) -> int:
    """The middle of the widest run of best fence settings, which forgives the largest error in a defect's place."""
    best = np.flatnonzero(worth == worth.max())
    widest = max(np.split(best, np.flatnonzero(np.diff(best) > 1) + 1), key=len)
    return int(widest[len(widest) // 2])
