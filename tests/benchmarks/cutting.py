"""Time the optimiser on random boards: `python -m tests.benchmarks.cutting`."""

import time

import numpy as np
from msgspec.structs import replace

from edge.cutting.optimiser import warm_up
from edge.orders.book import OrderBook
from edge.orders.pricing import GradedBoard
from edge.orders.run import plan_to_order
from edge.recipe import load_recipe
from tests.support.defects import random_defects
from tests.support.order_trials import LISTS, order_list

BOARDS = 40
SIZES = ((2000, 10), (20_000, 100), (5400, 100), (5400, 1000))  # mm, defects


def main():
    warm_up()
    softwood = load_recipe("softwood")
    multisaw, orders = softwood.with_saw("multisaw"), order_list(LISTS["50 orders"][1])
    last_pieces = [replace(order, quantity=1) for order in orders]
    by_pitch = [replace(order, length_mm=300 * (1 + order.number % 17)) for order in orders]
    recipes = {
        "softwood, crosscut": (softwood, ()),
        "softwood, multisaw": (multisaw, ()),
        "softwood, any length": (replace(softwood, lengths=replace(softwood.lengths, step_mm=1)), ()),
        "en-1611": (load_recipe("en-1611"), ()),
        "clear-blanks": (load_recipe("clear-blanks"), ()),
        "finger-joint": (load_recipe("finger-joint"), ()),
        "50 orders, crosscut": (softwood, orders),
        "50 orders of one piece": (softwood, last_pieces),
        "50 orders, multisaw": (multisaw, by_pitch),
    }
    print(f"{'median (worst) ms':22}" + "".join(f"{f'{mm} mm, {count}':>17}" for mm, count in SIZES))
    for name, (recipe, listed) in recipes.items():
        progress = OrderBook(listed).progress()
        row = f"{name:22}"
        for length_mm, count in SIZES:
            times_ms = []
            for seed in range(BOARDS):
                defects = random_defects(np.random.default_rng(seed), length_mm, count)
                began = time.thread_time()
                plan_to_order(GradedBoard(defects, length_mm, 150), progress, {}, recipe)
                times_ms.append(1000 * (time.thread_time() - began))
            row += f"{f'{np.median(times_ms):.2f} ({max(times_ms):.2f})':>17}"
        print(row)


if __name__ == "__main__":
    main()
