"""Work on many files with every core, and give the results in order."""

import functools
import itertools
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from edge.board import Inspection, Scale, Travel
from edge.errors import InputError
from edge.recipe import Recipe
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, small_results: bool = False
) -> Iterator[Result | InputError]:
    """`work` on each item. Bad input is given as that item's result, so that the rest are still done."""

    def attempt(item: Item) -> Result | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    def attempt_all(some: list[Item]) -> list[Result | InputError]:
        return [attempt(item) for item in some]

    cv2.setNumThreads(1)  # Its own threads would only contend with these.
    # Each hand-over takes the GIL from a worker, so a long list goes out several items at a time.
    # Not if results hold pictures: a lot's results all wait in memory together.
    size = min(max(operator.length_hint(items) // (32 * threads), 1), 16) if small_results else 1
    waiting = iter(items)
    pool = ThreadPoolExecutor(threads)
    ahead: deque[Future[list[Result | InputError]]] = deque()  # bounded, so that memory does not grow with the batch
    try:
        while some := list(itertools.islice(waiting, size)):
            ahead.append(pool.submit(attempt_all, some))
            if len(ahead) > 4 * threads:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Inspectors(threading.local):
    """An inspector for each thread, kept for as long as the pictures' scale stays the same."""

    def __init__(self, recipe: Recipe, travel: Travel, mm_per_px: Scale | None) -> None:
        self._at = functools.lru_cache(maxsize=1)(functools.partial(Inspector, threads=1, recipe=recipe, travel=travel))
        self._at(mm_per_px or PIXEL_MM)  # A bad table or scale is told now, and not once for each file.

    def inspect(self, bgr: np.ndarray, mm_per_px: Scale, path: Path) -> Inspection:
        try:
            return self._at(mm_per_px).inspect(bgr)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
