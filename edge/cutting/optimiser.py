"""The most valuable cuts that a recipe's saw can make on a board."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edge.board import MAX_LENGTH_MM, Defect
from edge.cutting.grading import BoardGrader
from edge.cutting.plan import Piece, Plan
from edge.cutting.rules import Lengths, Limit, Rules, Saw
from edge.cutting.search import METRE_MM, Fit, best_pieces, centre, worth_by_fence
from edge.errors import InputError

_PRICE_STEPS = 1000  # Prices are searched as integers, so that ties are exact and fall alike on every machine.


def plan(
    defects: Sequence[Defect], length_mm: float, width_mm: float, recipe: Rules, fence_at_trailing_end: bool = False
) -> Plan:
    """Grade and cut a board. No other cuts, at whole millimetres, are worth more."""
    if not 0 <= length_mm <= MAX_LENGTH_MM:
        raise InputError(f"a board of {length_mm:.0f} mm is outside the limit of {MAX_LENGTH_MM} mm")
    face, saw = BoardGrader(defects, round(length_mm), width_mm, recipe), recipe.saw
    fit, offers = face.fit(), _offers(recipe, round(width_mm))
    if saw.kind == "crosscut":
        kerf_mm, fence_mm = math.ceil(saw.kerf_mm), None
        rows = _crosscut(fit, offers, recipe, face.length_mm, kerf_mm)
    else:
        kerf_mm = 0  # Its pieces run from blade centre to blade centre.
        rows, fence_mm = _multisaw(fit, offers, recipe, face.length_mm, fence_at_trailing_end)
    pieces = tuple(_piece(face, start, end, offers[offer], recipe) for start, end, offer in rows.tolist())
    cuts_mm = sorted({cut for p in pieces for cut in (p.start_mm - (kerf_mm + 1) // 2, p.end_mm + kerf_mm // 2)})
    from_fence = (face.length_mm - cut if fence_at_trailing_end else cut for cut in cuts_mm)
    return Plan(
        pieces=pieces,
        cuts_mm=tuple(cuts_mm),
        value=round(sum(piece.value for piece in pieces), 3),
        waste_mm=_waste(face, pieces, recipe, kerf_mm),
        fence_mm=fence_mm,
        saw_mask=0 if fence_mm is None else sum(1 << (cut - fence_mm) // saw.pitch_mm for cut in from_fence),
    )


def warm_up() -> None:
    """Compile or load every kernel, so that the first board does not wait."""
    limits = {"knot": Limit(measure="count_per_m", max={"A": 1})}
    for saw in Saw(kind="crosscut"), Saw(kind="multisaw"):
        rules = Rules(grades={"A": 1}, lengths=Lengths(min_mm=300), limits=limits, saw=saw)
        plan([Defect("knot", (0, 0, 1, 1), 1, 1)], 1000, 100, rules)


def _offers(rules: Rules, width_mm: int) -> np.ndarray:
    """Rows of (grade, shortest, longest, price): runs of lengths that have one price a metre."""
    lengths, over_mm, offers = rules.cut_lengths_mm(), rules.lengths.overlength_mm, []
    nominal = np.arange(lengths.start, lengths.stop, lengths.step) - over_mm
    for index, (grade, per_m) in enumerate(rules.grades.items()):
        prices = np.full(len(lengths), float(per_m))
        for price in rules.prices:
            if price.grade == grade and price.width_mm[0] <= width_mm <= price.width_mm[1]:
                prices[(price.length_mm[0] <= nominal) & (nominal <= price.length_mm[1])] = price.per_m
        changes = [0, *(np.flatnonzero(np.diff(prices)) + 1).tolist(), len(lengths)]
        for first, stop in itertools.pairwise(changes):
            offers.append((index, lengths[first], lengths[stop - 1], round(prices[first] * _PRICE_STEPS)))
    return np.array(offers, np.int64)


def _crosscut(fit: Fit, offers: np.ndarray, rules: Rules, length_mm: int, kerf_mm: int) -> np.ndarray:
    first_mm, last_mm = rules.saw.end_trim_mm, length_mm - rules.saw.end_trim_mm
    _, rows = best_pieces(
        fit, offers, rules.lengths.step_mm, rules.lengths.overlength_mm, first_mm, last_mm, 1, kerf_mm
    )
    centre(fit, offers, rows, last_mm, kerf_mm)
    return rows


def _multisaw(
    fit: Fit, offers: np.ndarray, rules: Rules, length_mm: int, trailing: bool
) -> tuple[np.ndarray, int | None]:
    saw, step_mm, over_mm = rules.saw, rules.cut_lengths_mm().step, rules.lengths.overlength_mm
    fences = np.arange(saw.fence_mm[0], saw.fence_mm[1] + 1, dtype=np.int64)
    first_saw = np.maximum(-((fences - saw.end_trim_mm) // saw.pitch_mm), 0)
    last_saw = np.minimum((length_mm - saw.end_trim_mm - fences) // saw.pitch_mm, saw.saws - 1)
    near, far = fences + first_saw * saw.pitch_mm, fences + last_saw * saw.pitch_mm
    reaches = np.column_stack((length_mm - far, length_mm - near) if trailing else (near, far))
    worth = worth_by_fence(fit, offers, step_mm, over_mm, reaches, saw.pitch_mm)
    # The middle of the widest run of best settings forgives the largest error in a defect's place.
    best = np.flatnonzero(worth == worth.max())
    widest = max(np.split(best, np.flatnonzero(np.diff(best) > 1) + 1), key=len)
    chosen = widest[len(widest) // 2]
    first_mm, last_mm = reaches[chosen].tolist()
    _, rows = best_pieces(fit, offers, step_mm, over_mm, first_mm, last_mm, saw.pitch_mm, 0)
    return rows, int(fences[chosen]) if len(rows) else None


def _piece(face: BoardGrader, start_mm: int, end_mm: int, offer: np.ndarray, rules: Rules) -> Piece:
    grade, _, _, price = offer.tolist()
    value = price * (end_mm - start_mm - rules.lengths.overlength_mm) / (_PRICE_STEPS * METRE_MM)
    reasons = face.breaches(face.grades[grade - 1], start_mm, end_mm) if grade else ()
    return Piece(start_mm, end_mm, face.grades[grade], round(value, 6), reasons)


def _waste(face: BoardGrader, pieces: tuple[Piece, ...], rules: Rules, kerf_mm: int) -> dict[str, int]:
    """What is in no piece, by cause: the saw's own losses, a limit, or "leftover" where no further length fits."""
    waste: Counter[str] = Counter()
    trim_mm, lengths = min(rules.saw.end_trim_mm, face.length_mm // 2), rules.cut_lengths_mm()
    waste["end_trim"] = 2 * trim_mm
    waste["kerf"] = kerf_mm * max(len(pieces) - 1, 0)
    spare_mm = face.length_mm - waste.total() - sum(piece.end_mm - piece.start_mm for piece in pieces)
    more_would_fit = spare_mm >= (lengths.step if pieces else lengths.start)
    for before, after in itertools.pairwise((None, *pieces, None)):
        gap = before.end_mm if before else trim_mm, after.start_mm if after else face.length_mm - trim_mm
        lost_mm = gap[1] - gap[0] - (kerf_mm if before and after else 0)
        neighbours = [(p.grade, p.start_mm, p.end_mm) for p in (before, after) if p] or [(face.grades[-1], *gap)]
        causes = (face.blame(gap, *neighbour) for neighbour in neighbours if lost_mm and more_would_fit)
        waste[next(filter(None, causes), "leftover")] += lost_mm
    return dict(+waste)
