"""Work on many files with every core, and give the results in order."""

import functools
import itertools
import multiprocessing
import operator
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from edge.board import Inspection, Scale, Travel
from edge.errors import InputError
from edge.recipe import Recipe
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector

Item = TypeVar("Item")
Result = TypeVar("Result")

_LEAST_FOR_A_PROCESS = 32  # items: fewer would not pay for starting it
_work_of_process: Callable[[Any], Any]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, small_results: bool = False
) -> Iterator[Result | InputError]:
    """`work` on each item. Bad input is given as that item's result, so that the rest are still done.

    With `small_results`, a long list may go to other processes. So `work` must leave no trace but its result.
    """
    cv2.setNumThreads(1)  # Its own threads would only contend with these.
    count, waiting = operator.length_hint(items) if small_results else 0, iter(items)
    pool: Executor
    attempt: Callable[[list[Item]], list[Result | InputError]]
    # Threads wait for one another whenever they run Python. Only on Linux is it safe to fork.
    if threads > 1 and count >= threads * _LEAST_FOR_A_PROCESS and sys.platform == "linux":
        yield from _attempt(work, [next(waiting)])  # The copies then start with the tables and kernels loaded.
        pool = ProcessPoolExecutor(threads, multiprocessing.get_context("fork"), _start_process, (work,))
        attempt = _attempt_in_process
    else:
        pool, attempt = ThreadPoolExecutor(threads), functools.partial(_attempt, work)
    # Each hand-over takes time, so a long list goes out several items at a time.
    # Not if results hold pictures: a lot's results all wait in memory together.
    size = min(max(count // (32 * threads), 1), 16)
    ahead: deque[Future[list[Result | InputError]]] = deque()  # bounded, so that memory does not grow with the batch
    try:
        while some := list(itertools.islice(waiting, size)):
            ahead.append(pool.submit(attempt, some))
            if len(ahead) > 4 * threads:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    except BrokenExecutor:
        raise InputError("a worker was stopped, perhaps for lack of memory; try a lower --threads") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(work: Callable[[Item], Result], items: list[Item]) -> list[Result | InputError]:
    results: list[Result | InputError] = []
    for item in items:
        try:
            results.append(work(item))
        except InputError as error:
            results.append(error)
    return results


def _start_process(work: Callable[[Any], Any]) -> None:
    global _work_of_process
    _work_of_process = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops its workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _attempt_in_process(items: list[Any]) -> list[Any]:
    return _attempt(_work_of_process, items)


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
