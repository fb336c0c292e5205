"""Whole lists, filled from boards."""

import numpy as np
import pytest
from msgspec.structs import replace

from edge.cutting.optimiser import plan
from edge.cutting.products import Order
from edge.cutting.sizes import Sizes
from edge.orders.book import OrderBook
from edge.orders.pricing import GradedBoard, Pricer
from edge.orders.programme import MOST_WOOD_PER_M, least_wood
from edge.orders.run import OrderRun
from edge.recipe import load_recipe
from tests.support import order_trials as trials
from tests.support.brute_force import defect
from tests.support.killed_line import run_killed

SOFTWOOD = load_recipe("softwood")
CLEAR = GradedBoard((), 3000, 150)


def listed(*rows):
    return [Order(number=n, **{"name": f"#{n}", "grade": "B", "quantity": 9} | row) for n, row in enumerate(rows, 1)]


def names(made):
    return [piece.order for piece in made.pieces]


@pytest.fixture(scope="module")
def real_boards(shared):
    return trials.labelled_boards(shared / "data/vsb/val")


def test_the_programme_prices_a_part_by_the_wood_that_it_costs():
    """A 3 m board gives a long and a short part, or three short ones. No board gives the third part."""
    patterns, parts_mm = np.array([[1, 1, 0], [0, 3, 0]]), np.array([2000, 1000, 500])
    for owed, wood_per_m in ((10, 4, 1), (1.5, 0)), ((10, 40, 1), (1, 1)):
        solution = least_wood(patterns, np.zeros(2, int), np.array([3000]), parts_mm, np.array(owed))
        assert solution.wood_per_m == pytest.approx((*wood_per_m, MOST_WOOD_PER_M))


def test_orders_come_before_dearer_stock_and_get_their_grade_or_better():
    made = OrderRun(listed({"grade": "D", "length_mm": 333, "quantity": 1}), SOFTWOOD).cut(CLEAR)
    assert sorted((p.nominal_length_mm, p.grade, p.order, p.value) for p in made.pieces) == [
        (333, "A", "#1", pytest.approx(0.333 * 45)),
        (2400, "A", None, 336),
    ]


def test_the_more_urgent_order_gets_the_wood_first():
    rows = [{"length_mm": 2950, "quantity": 1}, *({"length_mm": 1600, "quantity": 1, "priority": n} for n in (7, 1, 3))]
    run = OrderRun(listed(*rows), SOFTWOOD)
    assert [names(run.cut(CLEAR)) for _ in range(4)] == [["#3"], ["#4"], ["#2"], ["#1"]]


@pytest.mark.parametrize("sizes", [Sizes(), Sizes(width_mm=(100, 150), thickness_mm=(25, 50))])
def test_an_order_with_a_size_is_filled_by_that_size_alone(sizes):
    orders = listed({"length_mm": 2900, "width_mm": 100}, {"length_mm": 2800, "width_mm": 150, "thickness_mm": 50})
    run = OrderRun(orders, replace(SOFTWOOD, sizes=sizes))
    boards = [GradedBoard((), 3000, *section) for section in ((103, 0), (148, 51), (148, 25), (148, 0))]
    assert [names(run.cut(board)) for board in boards] == [["#1"], ["#2"], [None], [None]]


def test_even_the_first_board_gives_its_best_wood_to_the_better_grade():
    board = GradedBoard([defect("knot_hole", 1500, 1520, across=60)], 2100, 150)
    orders = listed(*({"grade": grade, "length_mm": 1000, "quantity": 1} for grade in "DA"))
    assert names(OrderRun(orders, SOFTWOOD).cut(board)) == ["#2", "#1"]


def test_scarce_clear_wood_is_kept_for_the_order_that_needs_it():
    knotty = GradedBoard([defect("dead_knot", y, y + 20, across=30) for y in range(200, 3000, 400)], 3000, 150)
    orders = listed(
        {"grade": "C", "length_mm": 2950, "quantity": 40}, {"grade": "A", "length_mm": 1600, "quantity": 10}
    )
    assert trials.wood_used_mm([*[knotty] * 4, CLEAR] * 20, orders, trials.steered(orders, SOFTWOOD)) == 50 * 3000


def test_a_real_list_is_filled_exactly_from_little_more_wood_than_hindsight_needs(real_boards):
    recipe, rows = trials.LISTS["joinery"]
    boards, orders, rules = trials.recut(real_boards, 1000, seed=7), trials.order_list(rows), load_recipe(recipe)
    used_mm = trials.wood_used_mm(boards, orders, trials.steered(orders, rules))
    assert 1 <= used_mm / trials.bound_mm(boards, orders, rules, used_mm) <= 1.03


def test_no_finger_joint_on_the_real_boards_is_within_30_mm_of_a_knot(real_boards):
    distances_mm = trials.joint_distances_mm(real_boards, load_recipe("finger-joint"))
    assert len(distances_mm) > 300 and min(distances_mm) >= 30
    assert any(p.grade == "SOUND" for p in plan(*real_boards[0][:3], load_recipe("finger-joint")).pieces)


@pytest.mark.slow
def test_through_every_fault_and_kill_the_counts_are_the_acknowledged_pieces(tmp_path):
    trial = run_killed(tmp_path, boards=100, kills=2)
    assert trial.counted == trial.acknowledged <= trial.ordered and not trial.wrong
    assert trial.counted[140] == trial.ordered[140]


def test_prices_go_on_under_a_recipe_that_refuses_the_earlier_boards():
    pricer, progress = Pricer(), OrderBook(listed({"length_mm": 900})).progress()
    pricer.update(CLEAR, progress, SOFTWOOD)
    before = pricer.prices
    pricer.update(CLEAR._replace(width_mm=100), progress, replace(SOFTWOOD, sizes=Sizes(width_mm=(100,))))
    assert pricer.prices.keys() == before.keys() and pricer.prices is not before
