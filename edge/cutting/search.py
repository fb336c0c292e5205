"""The exact search for a board's most valuable pieces: dynamic programming over the places where a saw can cut."""

from typing import NamedTuple

import numpy as np

from edge.compiled import kernel

ROUNDING = 1e-6  # in running sums; a piece exactly at a limit is within it

# An offer is a row of these columns. It pays RATE for each nominal millimetre and AMOUNT for each piece, for MOST
# pieces (0 for any number) of one GRADE, in nominal lengths from SHORTEST to LONGEST. An order has a single length.
GRADE, SHORTEST, LONGEST, RATE, AMOUNT, MOST = range(6)
_COPY_OF = 6  # The search copies each offer for every way to meet its grade, and adds this column.

_PIECE_COST = 1 << 15  # Worth is scaled by this and each piece costs 1, so that a tie goes to fewer pieces.
MAX_RATE = 10**10  # With the scale above, 20 m at this rate still fits in 63 bits.
_NO_START = -(1 << 63)  # ranks below every start that a piece can have


class Fit(NamedTuple):
    """Which pieces meet which grades. Positions are millimetres.

    If there are several ways to meet a grade, the rows of all grades come once for each way.
    """

    earliest: np.ndarray  # [grade, end]: the least start that sizes, bars and worst metres allow; never falls
    first_start: np.ndarray  # [grade, end]: the least start that the wood near this end allows
    last_end: np.ndarray  # [grade, start]: the greatest end that the wood near this start allows
    sums: np.ndarray  # [share, mm]: running sums
    caps: np.ndarray  # [grade, share]: the most that a sum may grow by, on average, in a millimetre


class Offers(NamedTuple):
    rows: np.ndarray  # the recipe's own lengths, and then the orders
    first_order: int
    step_mm: int  # between the lengths of one offer
    overlength_mm: int
    max_pieces: int  # 0 for any number


class Choice(NamedTuple):
    """A piece, and the offer that takes it."""

    start_mm: int
    end_mm: int
    offer: int
    nominal_mm: int


class Search:
    """One board and what is offered for its pieces, with a method for each way in which a saw can cut."""

    def __init__(self, fit: Fit, offers: Offers, ways_a_grade: int = 1) -> None:
        self.length_mm = fit.earliest.shape[1] - 1
        rows = np.column_stack((offers.rows, np.arange(len(offers.rows)))).repeat(ways_a_grade, axis=0)
        rows[:, GRADE] += np.arange(len(rows)) % ways_a_grade * (len(fit.earliest) // ways_a_grade)
        self._fit, self._offers = fit, offers._replace(rows=rows, first_order=offers.first_order * ways_a_grade)
        self._copy_of: list[int] = rows[:, _COPY_OF].tolist()

    def anywhere(self, first_mm: int, last_mm: int, gap_mm: int) -> list[Choice]:
        """The best pieces that lie at least `gap_mm` apart, moved to the middle of any room that they have."""
        _, pieces = _best_pieces(self._fit, self._offers, first_mm, last_mm, 1, gap_mm)
        _centre(self._fit, self._offers.rows, pieces, last_mm, gap_mm)
        return self._choices(pieces)

    def on_grid(self, first_mm: int, last_mm: int, stride_mm: int) -> list[Choice]:
        """The best pieces that start and end on first_mm + i * stride_mm."""
        return self._choices(_best_pieces(self._fit, self._offers, first_mm, last_mm, stride_mm, 0)[1])

    def worth_on_grids(self, spans: np.ndarray, stride_mm: int) -> np.ndarray:
        """What `on_grid` would earn for each row of (first_mm, last_mm)."""
        return _worth_on_grids(self._fit, self._offers, spans, stride_mm, 0)

    def worth_of_each(self, spans: np.ndarray, nominal_mm: np.ndarray) -> np.ndarray:
        """What each row of (start, end) would earn as a piece of its nominal length. A length of 0 earns nothing."""
        return _best_offers(self._fit, self._offers, spans, nominal_mm, 0, len(self._offers.rows))[0]

    def best_of(
        self, spans: np.ndarray, nominal_mm: np.ndarray, stock: bool = True, orders: bool = True
    ) -> list[Choice]:
        """The best one of those pieces, or none."""
        first_order = self._offers.first_order
        among = 0 if stock else first_order, len(self._offers.rows) if orders else first_order
        worth, offer = _best_offers(self._fit, self._offers, spans, nominal_mm, *among)
        best = worth.argmax()
        start_mm, end_mm = spans[best].tolist()
        return [Choice(start_mm, end_mm, self._copy_of[offer[best]], int(nominal_mm[best]))] if worth[best] else []

    def _choices(self, pieces: np.ndarray) -> list[Choice]:
        over_mm, copy_of = self._offers.overlength_mm, self._copy_of
        return [Choice(start, end, copy_of[offer], end - start - over_mm) for start, end, offer in pieces.tolist()]


@kernel
def _shortfall_mm(sums: np.ndarray, caps: np.ndarray, grade: int, start: int, end: int) -> float:
    """The least clear wood that would bring the piece within the grade's shares; 0 if it is within them."""
    for share in range(len(sums)):
        excess = sums[share, end] - sums[share, start] - caps[grade, share] * (end - start) - ROUNDING
        if excess > 0:
            return min(excess / caps[grade, share], 1e9)
    return 0.0


@kernel
def _meets(fit: Fit, grade: int, start: int, end: int) -> bool:
    if start < max(fit.earliest[grade, end], fit.first_start[grade, end]) or end > fit.last_end[grade, start]:
        return False
    return not _shortfall_mm(fit.sums, fit.caps, grade, start, end)


@kernel
def _best_pieces(
    fit: Fit, offers: Offers, first_mm: int, last_mm: int, stride_mm: int, gap_mm: int
) -> tuple[int, np.ndarray]:
    """The greatest worth, and its pieces as rows of (start, end, offer), each as early as it can be.

    Pieces start and end on first_mm + i * stride_mm, and lie at least `gap_mm` apart.
    """
    rounds = 1 if offers.max_pieces == 1 else 0
    worth, pieces = _sweep(fit, offers, first_mm, last_mm, stride_mm, gap_mm, rounds)
    if 0 < offers.max_pieces < len(pieces):  # Counting takes a sweep for each piece, so it waits until it is needed.
        return _sweep(fit, offers, first_mm, last_mm, stride_mm, gap_mm, offers.max_pieces)
    return worth, pieces


@kernel
def _sweep(
    fit: Fit, offers: Offers, first_mm: int, last_mm: int, stride_mm: int, gap_mm: int, max_pieces: int
) -> tuple[int, np.ndarray]:
    """With `max_pieces`, each round adds one piece to the plans of the round before. With 0, one round adds to its own.

    Only the best plan up to each place is kept. That is exact, unless an order's MOST stops a plan from growing.
    """
    earliest, first_start, last_end, sums, caps = fit
    rows, first_order, step_mm, over_mm, _ = offers
    places = max((last_mm - first_mm) // stride_mm + 1, 1)
    step, gap = max(step_mm // stride_mm, 1), gap_mm // stride_mm
    lengths = (rows[:, SHORTEST : LONGEST + 1] + over_mm) // stride_mm
    back = 1 if max_pieces else 0  # from a round to the one that it adds to
    # [round, i + gap] is about the best plan that ends by place i, so [round, i] is about that for a start at i.
    worths = np.zeros((max_pieces + 1, places + gap), np.int64)
    last_ends = np.zeros((max_pieces + 1, places + gap), np.int32)  # of its last piece; 0 if it has none
    # [round, end] is about the piece that ends there, and `taken` counts each order's pieces up to and with that one.
    starts, chosen = np.empty((max_pieces + 1, places), np.int32), np.empty((max_pieces + 1, places), np.int32)
    taken = np.empty((back + 1, places, len(rows) - first_order), np.int16)
    taken[:, 0] = 0
    for now in range(back, max_pieces + 1):
        before, ends_before = worths[now - back], last_ends[now - back]
        taken_now, taken_before = taken[now % 2], taken[(now - back) % 2]
        # Price is linear in length, so an offer's best start is the maximum of a sliding window. It is kept from
        # the end one step back, and searched for again only when it slides out.
        tops = np.full((first_order, min(step, places)), -1)
        top_ranks = np.empty_like(tops)
        for end in range(1, places):
            end_mm, phase = first_mm + end * stride_mm, end % step
            best, best_start, best_offer = worths[now, end + gap - 1], 0, -1
            for offer in range(first_order):
                grade, price = rows[offer, GRADE], rows[offer, RATE] * _PIECE_COST
                rate, latest = price * stride_mm, end - lengths[offer, 0]
                least = max(end - lengths[offer, 1], 0, -((first_mm - earliest[grade, end_mm]) // stride_mm))
                if latest < least:
                    continue
                top, top_rank, lowest = tops[offer, phase], top_ranks[offer, phase], latest
                if top < least:
                    top, top_rank, lowest = latest, _NO_START, least
                for start in range(latest, lowest - 1, -step):
                    if before[start] - rate * start > top_rank:
                        start_mm = first_mm + start * stride_mm
                        if last_end[grade, start_mm] >= start_mm + lengths[offer, 0] * stride_mm:
                            top, top_rank = start, before[start] - rate * start
                tops[offer, phase], top_ranks[offer, phase] = top, top_rank
                base = rate * end - price * over_mm + rows[offer, AMOUNT] * _PIECE_COST - 1
                if top_rank == _NO_START or base + top_rank <= best:
                    continue
                # Shares and the wood near the ends can rule out the best start and allow others.
                # Then each is tried, from the shortest piece.
                least = max(least, -((first_mm - first_start[grade, end_mm]) // stride_mm))
                start, top_mm = latest, first_mm + top * stride_mm
                ends_allow = top >= least and end_mm <= last_end[grade, top_mm]
                if ends_allow and not _shortfall_mm(sums, caps, grade, top_mm, end_mm):
                    start = least = top
                while start >= least:
                    worth, start_mm, skip = base + before[start] - rate * start, first_mm + start * stride_mm, 1
                    if worth > best and end_mm <= last_end[grade, start_mm]:
                        short_mm = _shortfall_mm(sums, caps, grade, start_mm, end_mm)
                        if short_mm:
                            skip = max(int(short_mm / step_mm), 1)
                        else:
                            best, best_start, best_offer = worth, start, offer
                    start -= skip * step
            for offer in range(first_order, len(rows)):
                start = end - lengths[offer, 0]
                if start < 0:
                    continue
                worth = before[start] + rows[offer, AMOUNT] * _PIECE_COST - 1
                grade, start_mm = rows[offer, GRADE], first_mm + start * stride_mm
                if (
                    worth > best
                    and start_mm >= max(earliest[grade, end_mm], first_start[grade, end_mm])
                    and end_mm <= last_end[grade, start_mm]
                    and taken_before[ends_before[start], offer - first_order] < rows[offer, MOST]
                    and not _shortfall_mm(sums, caps, grade, start_mm, end_mm)
                ):
                    best, best_start, best_offer = worth, start, offer
            worths[now, end + gap] = best
            last_ends[now, end + gap] = end if best_offer >= 0 else last_ends[now, end + gap - 1]
            if best_offer >= 0:
                starts[now, end], chosen[now, end], previous = best_start, best_offer, ends_before[best_start]
                for order in range(len(rows) - first_order):
                    filled = rows[first_order + order, _COPY_OF] == rows[best_offer, _COPY_OF]
                    taken_now[end, order] = taken_before[previous, order] + filled

    pieces, count, now = np.empty((places, 3), np.int64), 0, max_pieces
    end = last_ends[now, -1]
    while end:
        count += 1
        pieces[-count, 0] = first_mm + starts[now, end] * stride_mm
        pieces[-count, 1] = first_mm + end * stride_mm
        pieces[-count, 2] = chosen[now, end]
        end, now = last_ends[now - back, starts[now, end]], now - back
    return worths[max_pieces, -1], pieces[places - count :]


@kernel
def _worth_on_grids(fit: Fit, offers: Offers, spans: np.ndarray, stride_mm: int, gap_mm: int) -> np.ndarray:
    worth = np.zeros(len(spans), np.int64)
    for i in range(len(spans)):
        worth[i] = _best_pieces(fit, offers, spans[i, 0], spans[i, 1], stride_mm, gap_mm)[0]
    return worth


@kernel
def _best_offers(
    fit: Fit, offers: Offers, spans: np.ndarray, nominal_mm: np.ndarray, first_offer: int, end_offer: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each piece alone: the most that an offer pays for it, and which offer that is."""
    rows, worth, chosen = offers.rows, np.zeros(len(spans), np.int64), np.zeros(len(spans), np.int64)
    for i, mm in enumerate(nominal_mm):
        for offer in range(first_offer, end_offer):
            if (
                rows[offer, SHORTEST] <= mm <= rows[offer, LONGEST]
                and not (mm - rows[offer, SHORTEST]) % offers.step_mm
            ):
                pays = rows[offer, RATE] * mm + rows[offer, AMOUNT]
                if pays > worth[i] and _meets(fit, rows[offer, GRADE], spans[i, 0], spans[i, 1]):
                    worth[i], chosen[i] = pays, offer
    return worth, chosen


@kernel
def _centre(fit: Fit, offers: np.ndarray, pieces: np.ndarray, last_mm: int, gap_mm: int) -> None:
    """Move each run of pieces that share cuts to the middle of the room that its grades leave it.

    The worth is the same, and an error of a few millimetres in a defect's place no longer costs a grade.
    """
    stop = len(pieces)
    while stop:
        first = stop - 1
        while first and pieces[first, 0] - pieces[first - 1, 1] == gap_mm:
            first -= 1
        room = last_mm - pieces[stop - 1, 1]
        for i in range(first, stop):
            for shift in range(1, room + 1):
                if not _meets(fit, offers[pieces[i, 2], GRADE], pieces[i, 0] + shift, pieces[i, 1] + shift):
                    room = shift - 1
                    break
        for i in range(first, stop):
            pieces[i, 0] += room // 2
            pieces[i, 1] += room // 2
        last_mm, stop = pieces[first, 0] - gap_mm, first
