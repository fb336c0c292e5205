"""What has been worked out for a board that is still passing, so that little is left to do after its trailing end."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_SECTION_ROWS = 128  # of cells


class Memo:
    """It changes no result, as long as each key holds all that its answer depends on, apart from the picture."""

    def __init__(self) -> None:
        self.settled_px = 0  # rows of the working picture whose evidence is final
        self._answers: dict[Hashable, Any] = {}

    def answer(self, key: Hashable, end_px: float, work: Callable[..., Answer], *arguments: object) -> Answer:
        """`work(*arguments)`, which reads no row from `end_px` on. The answer is shared, so do not change it."""
        if key in self._answers:
            return self._answers[key]
        answer = work(*arguments)
        if end_px < self.settled_px:
            self._answers[key] = answer
        return answer


NO_MEMO = Memo()  # Nothing ever settles in it.


def sections(first: int, end: int) -> Iterator[tuple[int, int]]:
    """These rows of cells in parts, whose borders stay where they are as the board grows."""
    for start in range(first - first % _SECTION_ROWS, end, _SECTION_ROWS):
        yield max(start, first), min(start + _SECTION_ROWS, end)
