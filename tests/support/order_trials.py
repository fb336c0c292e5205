"""Boards made from real labels, order lists to cut from them, and the least wood that could fill a list."""

import csv

import cv2
import numpy as np

from edge.board import Defect
from edge.cutting.optimiser import plan
from edge.cutting.products import Order
from edge.kinds import KNOTS
from edge.orders.pricing import GradedBoard, best_pattern
from edge.orders.programme import least_wood
from edge.orders.run import OrderRun

MM_PER_PX = (0.2746, 0.6857)
WIDTH_MM = 150
MASK_VALUES = {
    "sound_knot": (1, 3),
    "dead_knot": (2,),
    "knot_hole": (8,),
    "crack": (4,),
    "resin": (5,),
    "pith": (6,),
    "blue_stain": (9,),
}


def labelled_boards(split):
    """The boards that a VSB split's boards.csv lays out, with their labels as defects."""
    with (split / "boards.csv").open() as listing:
        rows = list(csv.DictReader(listing))
    boards, scale = [], np.array(MM_PER_PX * 2)
    for row in rows:
        mask = np.vstack([cv2.imread(str(split / f"masks/{name}.png"), 0) for name in row["frames"].split()])
        present, defects = np.unique(mask[mask > 0]), []
        for kind, values in MASK_VALUES.items():
            if np.isin(values, present).any():
                lookup = np.isin(np.arange(256), values).astype(np.uint8)
                for x, y, w, h, area in cv2.connectedComponentsWithStats(cv2.LUT(mask, lookup))[2][1:].tolist():
                    defects.append(
                        Defect(kind, tuple((scale * (x, y, x + w, y + h)).tolist()), area * scale[:2].prod(), 1)
                    )
        boards.append(GradedBoard(defects, len(mask) * MM_PER_PX[1], WIDTH_MM))
    return boards


def recut(boards, count, seed):
    """Boards of 3.0 to 5.4 m, each a random stretch of the given ones laid end to end, either way round."""
    rng, leads_mm = np.random.default_rng(seed), np.cumsum([0, *(board.length_mm for board in boards)])
    defects = [defect for board in boards for defect in board.defects]
    along = np.array(
        [np.add(d.box_mm[1::2], lead) for b, lead in zip(boards, leads_mm, strict=False) for d in b.defects]
    )
    made = []
    for _ in range(count):
        length_mm, turned = int(rng.integers(3000, 5401)), rng.random() < 0.5
        spans = along - rng.uniform(0, leads_mm[-1] - length_mm)
        spans = length_mm - spans[:, ::-1] if turned else spans
        own = []
        for i in np.flatnonzero((spans[:, 1] > 0) & (spans[:, 0] < length_mm)):
            (y0, y1), d = spans[i].tolist(), defects[i]
            own.append(Defect(d.kind, (d.box_mm[0], y0, d.box_mm[2], y1), d.area_mm2, 1))
        made.append(GradedBoard(own, length_mm, WIDTH_MM))
    return made


def order_list(rows, share=1.0):
    return [
        Order(number=n, name=f"{grade}{mm}", grade=grade, length_mm=mm, quantity=max(round(quantity * share), 1))
        for n, (grade, mm, quantity) in enumerate(rows, 1)
    ]


# From easy to hard: a recipe, and rows of (grade, length, quantity).
LISTS = {
    "short parts": ("softwood", [("C", 450, 1300), ("C", 600, 1100), ("B", 800, 700), ("C", 1180, 400)]),
    "joinery": (
        "softwood",
        [
            *[("A", 520, 500), ("A", 900, 350), ("A", 1450, 140), ("B", 700, 400), ("B", 1180, 300)],
            *[("B", 2050, 150), ("C", 1600, 150), ("C", 2400, 100)],
        ],
    ),
    "long lengths": (
        "softwood",
        [("A", 1500, 80), ("B", 1800, 160), ("B", 2700, 60), ("C", 2100, 280), ("C", 3300, 120), ("C", 4200, 50)],
    ),
    "clear parts": (
        "clear-blanks",
        [("CLEAR", *row) for row in ((120, 2000), (160, 1200), (200, 660), (260, 320), (330, 105), (420, 32))],
    ),
    "50 orders": ("softwood", [("ABC"[(n + n % 3 * 9) // 23], 400 + 53 * n, 12 + n * 17 % 37) for n in range(50)]),
}


def wood_used_mm(boards, orders, cut):
    """Until every order is filled. `cut` takes a board and gives its pieces by order, and none may be one too many."""
    owed, wood_mm = {order.key: order.quantity for order in orders}, 0
    for board in boards:
        wood_mm += board.length_mm
        for key, pieces in cut(board).items():
            owed[key] -= pieces
        assert min(owed.values()) >= 0
        if not any(owed.values()):
            return wood_mm
    raise AssertionError("the boards ran out")


def boards_in(boards, wood_mm):
    return int(np.searchsorted(np.cumsum([board.length_mm for board in boards]), wood_mm)) + 1


def steered(orders, rules):
    run = OrderRun(orders, rules)
    return lambda board: run.cut(board).pieces_by_order()


def bound_mm(boards, orders, rules, used_mm):
    """No way of cutting these boards, in this order, fills the list from less wood, even with all of them known.

    At any prices, the boards that fill the list must be worth as much as it is. The programme over just those boards
    gives the prices that make this bound highest, and is solved by adding patterns until none helps.
    """
    parts = [(order.grade, order.length_mm) for order in orders]
    parts_mm, owed = np.array([mm for _, mm in parts]), np.array([order.quantity for order in orders])
    ends_mm = np.cumsum([0, *(board.length_mm for board in boards)])
    most = boards_in(boards, used_mm)
    columns, best_mm, best_prices = set(), 0, None
    prices, no_limit = 1 + parts_mm / 2000, np.full(len(parts), 999)
    for _ in range(60):
        patterns = [best_pattern(board, parts, no_limit, prices, rules) for board in boards[:most]]
        worth = np.cumsum([0, *(np.array(patterns) @ (prices * parts_mm))])
        if (found_mm := np.interp(owed @ (prices * parts_mm), worth, ends_mm[: most + 1])) > best_mm:
            best_mm, best_prices = found_mm, prices
        count = int(np.searchsorted(ends_mm, best_mm))
        columns |= {(n, *pattern) for n, pattern in enumerate(patterns)}
        table = np.array(sorted(column for column in columns if column[0] < count))
        solution = least_wood(table[:, 1:], table[:, 0], np.diff(ends_mm[: count + 1]), parts_mm, owed)
        if solution.wood_mm < best_mm * 1.0005:
            break
        prices = (solution.wood_per_m + best_prices) / 2
    return best_mm


def joint_distances_mm(boards, rules):
    """From each end of each piece to the nearest knot."""
    distances_mm = []
    for defects, length_mm, width_mm, *_ in boards:
        knots = [defect.box_mm[1::2] for defect in defects if defect.kind in KNOTS]
        for piece in plan(defects, length_mm, width_mm, rules).pieces:
            for at in piece.start_mm, piece.end_mm:
                distances_mm.append(min((max(y0 - at, at - y1, 0) for y0, y1 in knots), default=length_mm))
    return distances_mm
