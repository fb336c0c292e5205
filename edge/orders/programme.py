"""The linear programme that prices parts by the wood that they cost.

After Hamilton, Butler and Brunner, "Cutting to order in the rough mill". Boards like those of a sample are taken to
keep coming, in equal numbers. Each can be cut to any of some known patterns. The programme finds the least wood that
gives all that is owed, and a part's dual price is the wood that one more piece of it would take.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A part that takes more wood than this, in metres for each of its own, is left out of the plan and gets this price.
# Otherwise one part that the sample hardly yields would make all the others look free.
MOST_WOOD_PER_M = 50.0


class Solution(NamedTuple):
    wood_mm: float  # to fill all that is owed
    wood_per_m: np.ndarray  # for each part


def least_wood(
    patterns: np.ndarray,
    board_of: np.ndarray,
    boards_mm: np.ndarray,
    parts_mm: np.ndarray,
    owed: np.ndarray,
    stand_ins: Sequence[tuple[int, int]] = (),
) -> Solution | None:
    """None if the solver gives up.

    `patterns[i, part]` pieces come from cutting board `board_of[i]` in way i. A piece of the first part in a pair of
    `stand_ins` can be made into one of the second.
    """
    import highspy  # A node with no orders never loads it.

    parts, boards = len(parts_mm), len(boards_mm)
    # Rows: what each part is owed, and that no board is cut more often than the sample comes round.
    # Columns: how often each pattern and stand-in is used, each part's shortfall, and how often the sample comes round.
    pattern, part = np.nonzero(patterns)
    cuts, uses = len(patterns), len(patterns) + len(stand_ins)
    given, made = np.array(stand_ins, int).reshape(-1, 2).T
    entries = [
        np.broadcast_arrays(*column_row_value)
        for column_row_value in (
            (pattern, part, patterns[pattern, part]),
            (np.arange(cuts), parts + board_of, -1.0),
            (np.arange(cuts, uses), given, -1.0),
            (np.arange(cuts, uses), made, 1.0),
            (uses + np.arange(parts), np.arange(parts), 1.0),
            (uses + parts, parts + np.arange(boards), 1.0),
        )
    ]
    columns, rows, values = map(np.concatenate, zip(*entries, strict=True))
    by_column = np.argsort(columns, kind="stable")
    costs_m = np.concatenate((np.zeros(uses), MOST_WOOD_PER_M * parts_mm, [boards_mm.sum()])) / 1000

    solver = highspy.Highs()
    for option, value in ("output_flag", False), ("presolve", "off"), ("threads", 1):
        solver.setOptionValue(option, value)
    nothing = np.zeros(0, np.int32)
    least = np.concatenate((owed, np.zeros(boards)))
    solver.addRows(len(least), least, np.full(len(least), np.inf), 0, nothing, nothing, np.zeros(0))
    starts = np.searchsorted(columns[by_column], np.arange(len(costs_m))).astype(np.int32)
    bounds = np.zeros(len(costs_m)), np.full(len(costs_m), np.inf)
    solver.addCols(
        len(costs_m), costs_m, *bounds, len(rows), starts, rows[by_column].astype(np.int32), values[by_column]
    )
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    wood_m = np.array(solver.getSolution().row_dual[:parts])
    return Solution(1000 * solver.getObjectiveValue(), 1000 * wood_m / parts_mm)


def warm_up() -> None:
    """Load the solver, which would otherwise hold up every thread at the first board."""
    least_wood(np.ones((1, 1)), np.zeros(1, int), np.ones(1), np.ones(1), np.ones(1))
