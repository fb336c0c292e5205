"""The wood that order lists use, and the counts of a node that is killed.

python -m tests.benchmarks.orders wood VSB_SPLIT [SEED]
python -m tests.benchmarks.orders kill
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from msgspec.structs import asdict, replace

from edge.cutting.grading import BoardGrader
from edge.cutting.offers import make_offers
from edge.cutting.optimiser import warm_up
from edge.cutting.products import OpenOrder
from edge.orders.book import OrderBook
from edge.orders.run import plan_to_order
from edge.recipe import load_recipe
from tests.support import order_trials as trials
from tests.support.killed_line import run_killed


def at_fixed_prices(orders, rules):
    """The exact optimiser, with each order at the recipe's price a metre for its grade."""
    book, best = OrderBook(orders), max(rules.grades.values())
    prices = {order.key: rules.grades[order.grade] / best for order in orders}

    def cut(board):
        book.count(pieces := plan_to_order(board, book.progress(), prices, rules).pieces_by_order())
        return pieces

    return cut


def longest_first(orders, rules):
    """The longest part that is owed is cut wherever it first fits, then the next, as a person at a saw would."""
    owed, one_piece = Counter({order.key: order.quantity for order in orders}), replace(rules, max_pieces=1)
    kerf_mm, trim_mm = rules.saw.gap_mm, rules.saw.end_trim_mm

    def cut(board):
        grader, pieces = BoardGrader(board, rules), Counter()
        free = [(trim_mm, grader.length_mm - trim_mm)]
        for order in sorted((order for order in orders if owed[order.key]), key=lambda order: -order.length_mm):
            offer = OpenOrder(**asdict(order), owed=1, weight=1)
            search = grader.search(make_offers(one_piece, grader.section, [offer], stock=False))
            waiting, free = free, []
            while waiting:
                first_mm, last_mm = waiting.pop(0)
                if owed[order.key] and last_mm - first_mm >= order.length_mm:
                    for piece in search.on_grid(first_mm, last_mm, 1):
                        owed[order.key] -= 1
                        pieces[order.key] += 1
                        waiting.insert(0, (piece.end_mm + kerf_mm, last_mm))
                        last_mm = piece.start_mm - kerf_mm
                free.append((first_mm, last_mm))
        return pieces

    return cut


def wood(split, seed=11):
    warm_up()
    labelled = trials.labelled_boards(Path(split))
    boards = trials.recut(labelled, 2000, int(seed))
    print(f"{'':14}{'pieces':>7}{'boards':>7}{'bound m':>9}{'steered':>9}{'longest':>9}{'fixed':>9}{'ms a board':>12}")
    for name, (recipe, rows) in trials.LISTS.items():
        rules, orders = load_recipe(recipe), trials.order_list(rows)
        began_s = time.thread_time()
        used_mm = [trials.wood_used_mm(boards, orders, trials.steered(orders, rules))]
        spent_s, count = time.thread_time() - began_s, trials.boards_in(boards, used_mm[0])
        used_mm += [trials.wood_used_mm(boards, orders, way(orders, rules)) for way in (longest_first, at_fixed_prices)]
        bound_mm = trials.bound_mm(boards, orders, rules, used_mm[0])
        above = "".join(f"{mm / bound_mm - 1:+9.1%}" for mm in used_mm)
        pieces = sum(order.quantity for order in orders)
        print(f"{name:14}{pieces:7}{count:7}{bound_mm / 1000:9.0f}{above}{1000 * spent_s / count:12.0f}", flush=True)
    distances_mm = trials.joint_distances_mm(labelled, load_recipe("finger-joint"))
    print(f"finger-joint: {len(distances_mm)} piece ends, the nearest {min(distances_mm):.1f} mm from a knot")


def kill():
    with tempfile.TemporaryDirectory() as folder:
        for name, value in run_killed(Path(folder), boards=1000, kills=10)._asdict().items():
            print(f"{name:20}", dict(sorted(value.items())) if isinstance(value, Counter) else value)


if __name__ == "__main__":
    {"wood": wood, "kill": kill}[sys.argv[1]](*sys.argv[2:])
