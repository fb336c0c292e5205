"""The exact search for a board's most valuable pieces: dynamic programming over the places where a saw can cut."""

from typing import NamedTuple

import numpy as np

from edge.compiled import kernel

METRE_MM = 1000
ROUNDING = 1e-6  # in running sums; a piece exactly at a limit is within it
_PIECE_COST = 1 << 15  # Worth is scaled by this and each piece costs 1, so that a tie goes to fewer pieces.


class Fit(NamedTuple):
    """Which pieces meet which grades."""

    earliest: np.ndarray  # [grade, end]: the least start that sizes, bars and worst metres allow; never falls
    sums: np.ndarray  # [share, mm]: running sums
    caps: np.ndarray  # [grade, share]: the most that a sum may grow by, on average, in a millimetre


@kernel
def bar_dense_metres(sums: np.ndarray, allowed: float, earliest: np.ndarray) -> None:
    start = 0
    for end in range(len(sums)):
        while sums[end] - sums[start] > allowed + ROUNDING:
            start += 1
        if start > max(end - METRE_MM, 0):
            earliest[end] = max(earliest[end], start)


@kernel
def _shortfall_mm(sums: np.ndarray, caps: np.ndarray, grade: int, start: int, end: int) -> float:
    """The least clear wood that would bring the piece within the grade's shares; 0 if it is within them."""
    for share in range(len(sums)):
        excess = sums[share, end] - sums[share, start] - caps[grade, share] * (end - start) - ROUNDING
        if excess > 0:
            return min(excess / caps[grade, share], 1e9)
    return 0.0


@kernel
def best_pieces(
    fit: Fit, offers: np.ndarray, step_mm: int, over_mm: int, first_mm: int, last_mm: int, stride_mm: int, gap_mm: int
) -> tuple[int, np.ndarray]:
    """The greatest worth, and its pieces as rows of (start, end, offer), each as early as it can be.

    An offer is (grade, shortest, longest, price), for lengths `step_mm` apart, of which `over_mm` is not paid for.
    Pieces start and end on first_mm + i * stride_mm, and lie at least `gap_mm` apart.
    """
    earliest, sums, caps = fit
    places = max((last_mm - first_mm) // stride_mm + 1, 1)
    step, gap = step_mm // stride_mm, gap_mm // stride_mm
    # before[i + gap] is the most that pieces ending by place i are worth, so before[i] is that for a start at i.
    before = np.zeros(places + gap, np.int64)
    chosen_start, chosen_offer = np.zeros(places, np.int64), np.full(places, -1)
    # Price is linear in length, so an offer's best start is the maximum of a sliding window. It is kept from
    # the end one step back, and searched for again only when it slides out.
    tops = np.full((len(offers), min(step, places)), -1)
    lengths = offers[:, 1:3] // stride_mm
    for end in range(1, places):
        end_mm, phase = first_mm + end * stride_mm, end % step
        best = before[end + gap - 1]
        for offer in range(len(offers)):
            grade, price = offers[offer, 0], offers[offer, 3] * _PIECE_COST
            rate, latest = price * stride_mm, end - lengths[offer, 0]
            least = max(end - lengths[offer, 1], 0, -((first_mm - earliest[grade, end_mm]) // stride_mm))
            if latest < least:
                continue
            top, lowest = tops[offer, phase], latest
            if top < least:
                top, lowest = latest, least
            for start in range(latest, lowest - 1, -step):
                if before[start] - rate * start > before[top] - rate * top:
                    top = start
            tops[offer, phase] = top
            base = rate * end - price * over_mm - 1
            if base + before[top] - rate * top <= best:
                continue
            # Shares can rule out the best start and allow others: then each is tried, from the shortest piece.
            start = latest
            if not _shortfall_mm(sums, caps, grade, first_mm + top * stride_mm, end_mm):
                start = least = top
            while start >= least:
                worth, skip = base + before[start] - rate * start, 1
                if worth > best:
                    short_mm = _shortfall_mm(sums, caps, grade, first_mm + start * stride_mm, end_mm)
                    if short_mm:
                        skip = max(int(short_mm / step_mm), 1)
                    else:
                        best, chosen_start[end], chosen_offer[end] = worth, start, offer
                start -= skip * step
        before[end + gap] = best

    pieces, count, end = np.empty((places, 3), np.int64), 0, places - 1
    while end > 0:
        if chosen_offer[end] < 0:
            end -= 1
            continue
        count += 1
        pieces[-count, 0] = first_mm + chosen_start[end] * stride_mm
        pieces[-count, 1] = first_mm + end * stride_mm
        pieces[-count, 2] = chosen_offer[end]
        end = chosen_start[end] - gap
    return before[-1], pieces[places - count :]


@kernel
def worth_by_fence(
    fit: Fit, offers: np.ndarray, step_mm: int, over_mm: int, reaches: np.ndarray, pitch_mm: int
) -> np.ndarray:
    """What a multisaw can earn at each fence setting, given as a row of (first saw, last saw) on the board."""
    worth = np.zeros(len(reaches), np.int64)
    for i in range(len(reaches)):
        worth[i] = best_pieces(fit, offers, step_mm, over_mm, reaches[i, 0], reaches[i, 1], pitch_mm, 0)[0]
    return worth


@kernel
def centre(fit: Fit, offers: np.ndarray, pieces: np.ndarray, last_mm: int, gap_mm: int) -> None:
    """Move each run of pieces that share cuts to the middle of the room that its grades leave it.

    The worth is the same, and an error of a few millimetres in a defect's place no longer costs a grade.
    """
    earliest, sums, caps = fit
    stop = len(pieces)
    while stop:
        first = stop - 1
        while first and pieces[first, 0] - pieces[first - 1, 1] == gap_mm:
            first -= 1
        room = last_mm - pieces[stop - 1, 1]
        for i in range(first, stop):
            grade = offers[pieces[i, 2], 0]
            for shift in range(1, room + 1):
                start, end = pieces[i, 0] + shift, pieces[i, 1] + shift
                if start < earliest[grade, end] or _shortfall_mm(sums, caps, grade, start, end):
                    room = shift - 1
                    break
        for i in range(first, stop):
            pieces[i, 0] += room // 2
            pieces[i, 1] += room // 2
        last_mm, stop = pieces[first, 0] - gap_mm, first
