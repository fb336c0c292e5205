"""Time the optimiser on random boards: `python -m tests.benchmarks.cutting`."""

import time

import numpy as np
from msgspec.structs import replace

from edge.cutting.optimiser import plan, warm_up
from edge.recipe import load_recipe
from tests.support.defects import random_defects

BOARDS = 40
SIZES = ((2000, 10), (20_000, 100), (5400, 10), (5400, 100), (5400, 1000))  # mm, defects


def main():
    warm_up()
    softwood = load_recipe("softwood")
    recipes = {
        "softwood, crosscut": softwood,
        "softwood, multisaw": softwood.with_saw("multisaw"),
        "softwood, any length": replace(softwood, lengths=replace(softwood.lengths, step_mm=1)),
        "clear-blanks": load_recipe("clear-blanks"),
    }
    print(f"{'median (worst) ms':22}" + "".join(f"{f'{mm} mm, {count}':>17}" for mm, count in SIZES))
    for name, recipe in recipes.items():
        row = f"{name:22}"
        for length_mm, count in SIZES:
            times_ms = []
            for seed in range(BOARDS):
                defects = random_defects(np.random.default_rng(seed), length_mm, count)
                began = time.thread_time()
                plan(defects, length_mm, 150, recipe)
                times_ms.append(1000 * (time.thread_time() - began))
            row += f"{f'{np.median(times_ms):.2f} ({max(times_ms):.2f})':>17}"
        print(row)


if __name__ == "__main__":
    main()
