"""A recipe's prices and the open orders, as the table of integers that the search reads."""

import bisect
import itertools
import math
from collections.abc import Sequence

import numpy as np

from edge.cutting.limits import METRE_MM
from edge.cutting.products import OpenOrder, Tariff
from edge.cutting.rules import Rules
from edge.cutting.search import MAX_RATE, Offers
from edge.cutting.sizes import Section


def make_offers(rules: Rules, section: Section, orders: Sequence[OpenOrder] = (), stock: bool = True) -> Offers:
    """Without `stock`, nothing is offered for the recipe's own lengths."""
    lengths_mm = rules.stock_lengths_mm()
    runs = _runs_of_one_price(rules, section, lengths_mm) if stock else []
    best_per_m = max((tariff.value(first) * METRE_MM / first for _, first, _, tariff in runs), default=0) or 1.0
    # Prices are searched as integers, so that ties are exact and fall alike on every machine.
    # A power of ten keeps those that were typed as decimals in proportion.
    top_per_m = max(best_per_m * max([1.0, *(order.weight for order in orders)]), 1e-6)
    scale = 10.0 ** math.floor(math.log10(MAX_RATE / top_per_m))
    rows = [
        (grade, first, last, _whole(tariff.per_m * scale), _whole(tariff.per_piece * scale * METRE_MM), 0)
        for grade, first, last, tariff in runs
    ]
    grades = list(rules.grades)
    for order in orders:
        amount = _whole(order.weight * best_per_m * scale * order.length_mm)
        rows.append((grades.index(order.grade), order.length_mm, order.length_mm, 0, amount, order.owed))
    table = np.array(rows, np.int64).reshape(len(rows), 6)
    return Offers(table, len(runs), lengths_mm.step, rules.lengths.overlength_mm, rules.max_pieces or 0)


def _whole(price: float) -> int:
    """However small a price is beside the others, it stays above nothing."""
    return max(round(price), 1) if price else 0


def _runs_of_one_price(rules: Rules, section: Section, lengths_mm: range) -> list[tuple[int, int, int, Tariff]]:
    """Rows of (grade, shortest, longest, price)."""
    runs = []
    for index, (grade, amount) in enumerate(rules.grades.items()):
        tariffs = [Tariff.of(amount, rules.price_per, section)]
        in_force = np.zeros(len(lengths_mm), np.int32)  # for each length, an index into `tariffs`
        for price in rules.prices:
            if price.grade == grade and price.holds_for(section):
                least_mm, most_mm = price.length_mm
                tariffs.append(price.tariff(section))
                covered = slice(bisect.bisect_left(lengths_mm, least_mm), bisect.bisect_right(lengths_mm, most_mm))
                in_force[covered] = tariffs.index(tariffs[-1])
        changes = [0, *(np.flatnonzero(np.diff(in_force)) + 1).tolist(), len(lengths_mm)]
        for first, stop in itertools.pairwise(changes):
            runs.append((index, lengths_mm[first], lengths_mm[stop - 1], tariffs[in_force[first]]))
    return runs
