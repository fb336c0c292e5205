"""Prices that follow what is still owed and how scarce each part is, learnt from the latest boards."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import asdict

from edge.cutting.grading import BoardGrader
from edge.cutting.offers import make_offers
from edge.cutting.plan import GradedBoard
from edge.cutting.products import OpenOrder, OrderKey
from edge.cutting.rules import Rules, SizeError
from edge.cutting.saws import NoSaw
from edge.cutting.sizes import Section
from edge.orders.book import Progress
from edge.orders.programme import least_wood

SAMPLE_BOARDS = 120
PATTERNS_A_BOARD = 6
ROUNDS, BOARDS_A_ROUND = 2, 4  # of looking for better patterns, in one update
MOST_SAMPLES = 32  # for different cross-sections and priorities
# Dual prices jump between extremes, and their mean is the better guide. Each solution moves the prices a share of the
# way to its own. The share is larger where few boards have been seen, or few are left.
LEAST_STEP, MOST_STEP, STEP_BOARDS = 0.04, 0.3, 3
CAUTION = 1.0  # standard errors

# A part that the others' offcuts will fill costs no wood. It must still be worth taking.
LEAST_WOOD_PER_M = 0.05
# With this, the cheapest order pays 20 times the recipe's best price, so that stock takes only what orders leave.
ORDERS_OVER_STOCK = 400.0
# The most urgent open priority, the next, and all the rest are three levels. Each is priced alone, and then pays
# 50 times as much as the next.
LEVELS, LEVEL_STEP = 3, 50.0

Part = tuple[str, int]  # grade and length: orders for the same part have the same price
Prices = Mapping[OrderKey, float]  # metres of wood that a metre of the order costs


def open_orders(progress: Sequence[Progress], prices: Prices, rules: Rules, section: Section) -> list[OpenOrder]:
    """What to offer a board of this nominal cross-section. It solves nothing, so a cut can wait for it."""
    levels, offered = _by_level(progress, rules, section), []
    for level, rows in enumerate(levels):
        factor = ORDERS_OVER_STOCK * LEVEL_STEP ** (len(levels) - 1 - level)
        for row in rows:
            wood_per_m = prices.get(row.order.key) or _first_guess((row.order.grade, row.order.length_mm), rules)
            offered.append(OpenOrder(**asdict(row.order), owed=row.owed, weight=round(factor * wood_per_m, 1)))
    return offered


class Pricer:
    """Gives the same prices for the same boards and orders, however long it takes over them."""

    def __init__(self) -> None:
        self.prices: Prices = {}  # replaced whole, so that another thread can read it
        self._samples: dict[tuple[frozenset[Section], int], _Sample] = {}

    def update(self, board: GradedBoard, progress: Sequence[Progress], rules: Rules) -> None:
        """Learn from a board that has been planned. `progress` allows for its pieces."""
        section = rules.section_of(board.width_mm, board.thickness_mm)
        # Boards that can fill the same orders are alike.
        sizes = frozenset(row.order.section for row in progress if rules.can_fill(row.order, section))
        prices = {row.order.key: self.prices[row.order.key] for row in progress if row.order.key in self.prices}
        for level, rows in enumerate(_by_level(progress, rules, section)):
            sample = self._samples[sizes, level] = self._samples.pop((sizes, level), _Sample())
            owed: Counter[Part] = Counter()
            for row in rows:
                owed[row.order.grade, row.order.length_mm] += row.owed
            by_part = sample.update(board, owed, rules)
            prices |= {row.order.key: by_part[row.order.grade, row.order.length_mm] for row in rows}
        while len(self._samples) > MOST_SAMPLES:
            del self._samples[next(iter(self._samples))]
        self.prices = prices


def _by_level(progress: Sequence[Progress], rules: Rules, section: Section) -> list[list[Progress]]:
    """The open orders that a board can fill, most urgent first."""
    rows = [row for row in progress if row.owed and rules.can_fill(row.order, section)]
    priorities = sorted({row.order.priority for row in rows}, key=lambda given: math.inf if given is None else given)
    level_of = {priority: min(rank, LEVELS - 1) for rank, priority in enumerate(priorities)}
    levels = range(min(len(priorities), LEVELS))
    return [[row for row in rows if level_of[row.order.priority] == level] for level in levels]


def _first_guess(part: Part, rules: Rules) -> float:
    """Long parts are the harder to find, and so are the better grades."""
    grade, length_mm = part
    return (1 + length_mm / 2000) * 0.8 ** len(rules.grades_above(grade))


@dataclass
class _SampledBoard:
    board: GradedBoard
    patterns: np.ndarray  # [pattern, part]: pieces


class _Sample:
    """The latest boards of one kind, and the best ways found so far to cut each."""

    def __init__(self) -> None:
        self._boards: deque[_SampledBoard] = deque(maxlen=SAMPLE_BOARDS)
        self._rules: Rules | None = None
        self._parts: list[Part] = []
        self._wood_per_m = np.zeros(0)
        self._next = 0
        self._boards_to_go = 100.0
        self._makes = np.zeros((0, 0))
        self._stand_ins: list[tuple[int, int]] = []

    def update(self, board: GradedBoard, owed_by_part: Mapping[Part, int], rules: Rules) -> dict[Part, float]:
        if rules is not self._rules or not owed_by_part.keys() <= set(self._parts):
            self._start_again(list(owed_by_part), rules)
        owed = np.array([owed_by_part.get(part, 0) for part in self._parts])
        self._boards.append(_SampledBoard(board, np.zeros((0, len(owed)))))
        self._add_pattern(self._boards[-1], owed, rules)
        for _ in range(ROUNDS):
            for sampled in self._in_turn(BOARDS_A_ROUND):
                self._add_pattern(sampled, owed, rules)
            self._solve(owed)
        return dict(zip(self._parts, self._wood_per_m.tolist(), strict=True))

    def _start_again(self, parts: list[Part], rules: Rules) -> None:
        """Old patterns would make a new part look scarce. The boards stay, and count again as they get new ones."""
        self._rules, self._parts = rules, parts
        self._wood_per_m = np.array([_first_guess(part, rules) for part in parts])
        self._makes = _what_makes_what(parts, rules)
        # Only the pairs with no part between them: the rest follow from those.
        self._stand_ins = [(a, b) for a, b in np.argwhere(self._makes @ self._makes == 2).tolist()]
        boards = [sampled.board for sampled in self._boards if _can_be_graded(sampled.board, rules)]
        self._boards.clear()
        self._boards.extend(_SampledBoard(board, np.zeros((0, len(parts)))) for board in boards)

    def _in_turn(self, count: int) -> Iterator[_SampledBoard]:
        for _ in range(min(count, len(self._boards))):
            self._next = (self._next + 1) % len(self._boards)
            yield self._boards[self._next]

    def _add_pattern(self, sampled: _SampledBoard, owed: np.ndarray, rules: Rules) -> None:
        """The optimiser's best cuts at the present prices: the column that can help the programme most."""
        pattern = best_pattern(sampled.board, self._parts, owed, self._wood_per_m, rules)
        patterns = np.vstack((sampled.patterns[(sampled.patterns != pattern).any(axis=1)], pattern))
        if len(patterns) > PATTERNS_A_BOARD:
            worth = np.minimum(patterns, owed) @ (self._wood_per_m * [length_mm for _, length_mm in self._parts])
            patterns = np.delete(patterns, worth.argmin(), axis=0)
        sampled.patterns = patterns

    def _solve(self, owed: np.ndarray) -> None:
        known = [sampled for sampled in self._boards if len(sampled.patterns)]
        patterns = np.minimum(np.vstack([sampled.patterns for sampled in known]), owed)
        counts = [len(sampled.patterns) for sampled in known]
        boards_mm = np.array([sampled.board.length_mm for sampled in known])
        # The last boards may happen not to hold a part that few boards do. So more of such a part is asked for, by the
        # standard error of its supply, and the list ends on parts that any board gives.
        holds = np.add.reduceat(patterns @ self._makes, np.cumsum(counts) - counts) > 0
        share = (holds.sum(axis=0) + 1) / (len(known) + 1)
        error = np.sqrt((1 - share) / share * (1 / len(known) + 1 / self._boards_to_go))
        solution = least_wood(
            patterns,
            np.repeat(np.arange(len(known)), counts),
            boards_mm,
            np.array([length_mm for _, length_mm in self._parts]),
            owed * (1 + CAUTION * error),
            self._stand_ins,
        )
        if solution:
            self._boards_to_go = max(solution.wood_mm / boards_mm.mean(), 1)
            step = np.clip(STEP_BOARDS / min(len(known), self._boards_to_go), LEAST_STEP, MOST_STEP)
            self._wood_per_m += step * (np.maximum(solution.wood_per_m, LEAST_WOOD_PER_M) - self._wood_per_m)


def _can_be_graded(board: GradedBoard, rules: Rules) -> bool:
    """Another recipe may refuse the size of a board that came before it."""
    try:
        return bool(rules.section_of(board.width_mm, board.thickness_mm))
    except SizeError:
        return False


def _what_makes_what(parts: Sequence[Part], rules: Rules) -> np.ndarray:
    """[a, b]: whether wood that gives part a would give part b: it is as good, and as long if there is a saw."""
    grades = [grade for grade, _ in parts]
    as_good = {
        grade: [other == grade or other in rules.grades_above(grade) for other in grades] for grade in set(grades)
    }
    lengths_mm = np.array([length_mm for _, length_mm in parts])
    long_enough = (np.equal if isinstance(rules.saw, NoSaw) else np.greater_equal).outer(lengths_mm, lengths_mm)
    return (np.array([as_good[grade] for grade in grades]).T & long_enough).astype(float)


def best_pattern(
    board: GradedBoard, parts: Sequence[Part], owed: np.ndarray, wood_per_m: np.ndarray, rules: Rules
) -> np.ndarray:
    """The pieces of each part that make a board worth most at these prices."""
    orders = [
        OpenOrder(number=index, name="", grade=grade, length_mm=length_mm, quantity=most, owed=most, weight=weight)
        for index, ((grade, length_mm), most, weight) in enumerate(
            zip(parts, owed.tolist(), wood_per_m.tolist(), strict=True)
        )
        if most
    ]
    grader = BoardGrader(board, rules)
    search = grader.search(make_offers(rules, grader.section, orders, stock=False))
    pieces = rules.saw.saw(search, rules.lengths, False).pieces
    return np.bincount([orders[piece.offer].number for piece in pieces], minlength=len(parts))
