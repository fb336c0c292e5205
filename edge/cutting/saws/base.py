"""What the optimiser asks of a saw."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta

from edge.cutting.sizes import Distance, Length, Lengths, Range
from edge.files.toml import Table

if TYPE_CHECKING:  # The search is handed in, so that reading a recipe loads no numba.
    from edge.cutting.search import Choice, Search


class Sawing(NamedTuple):
    """The pieces of one board, and how the saw makes them."""

    pieces: Sequence["Choice"]
    cuts_mm: tuple[int, ...] = ()
    fence_mm: int | None = None
    saw_mask: int = 0


class Saw(Table, frozen=True, kw_only=True, tag_field="kind"):
    """Every kind takes every key, so that a recipe which extends another, or `--saw`, can change the kind alone."""

    kerf_mm: Annotated[float, Meta(gt=0, le=50)] = 4
    end_trim_mm: Distance = 10
    # A crosscut's: wood at the trailing end that a pusher cannot bring to the blade.
    dead_end_mm: Distance = 0
    # A multisaw's.
    pitch_mm: Length = 300
    saws: Annotated[int, Meta(ge=2, le=32)] = 21
    fence_mm: Range = (0, 299)
    set_out_mm: Distance = 0  # how much more than the pitch lies between saw 0 and saw 1
    # With no saw: by how much a board may miss a length and still count as it.
    tolerance_mm: Distance = 15

    def __post_init__(self) -> None:
        if self.fence_mm[0] > self.fence_mm[1]:
            raise ValueError("fence_mm is [least, most]")
        if self.set_out_mm >= self.pitch_mm:
            raise ValueError("set_out_mm must be less than pitch_mm")
        if self.end_trim_mm < self.kerf_mm / 2 and self.kind != "none":
            raise ValueError("end_trim_mm is under half of kerf_mm, so the first cut would lie off the board")

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def trims_mm(self) -> tuple[int, int]:
        """The least that comes off a board's leading end, and off its trailing end."""
        return self.end_trim_mm, self.end_trim_mm

    @property
    def gap_mm(self) -> int:
        """What is lost between two pieces that share a cut."""
        return 0

    def possible_mm(self, wanted_mm: range, lengths: Lengths) -> range:
        """Those of the wanted nominal lengths that it can make, in a recipe with these `lengths`."""
        return wanted_mm

    def saw(self, search: "Search", lengths: Lengths, fence_at_trailing_end: bool) -> Sawing:
        """The most valuable way to saw the board."""
        raise NotImplementedError
