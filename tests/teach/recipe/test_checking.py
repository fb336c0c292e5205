from collections import Counter

import pytest

from edge.labels.scoring import Tally
from edge.teach.recipe.checking import harmful_changes
from edge.teach.recipe.evaluate import Scores

BEFORE = {"knot": (9, 8, 1), "dead_knot": (4, 3, 1), "wane": (6, 3, 0), "crack": (2, 2, 0), "rot": (0, 0, 1)}
CHANGED = {"knot", "dead_knot", "sound_knot", "knot_hole", "wane", "rot", "defect"}


def scores(counts):
    made = Scores(errors={row: Counter() for row in counts})
    made.totals.update({row: Tally(*each) for row, each in counts.items()})
    return made


@pytest.mark.parametrize(
    ("effects", "taken_back"),
    [
        ({"wane": {"wane": (6, 6, 1)}}, set()),
        ({"wane": {"wane": (6, 3, 1)}, "knot": {"knot": (9, 9, 1)}}, {"wane"}),
        ({"rot": {"rot": (0, 0, 2)}}, {"rot"}),
        ({"dead_knot": {"dead_knot": (4, 2, 1)}}, {"dead_knot", "sound_knot", "knot_hole"}),
        ({"knot": {"dead_knot": (4, 3, 2)}}, {"knot", "dead_knot", "sound_knot", "knot_hole"}),
        ({"defect": {"crack": (2, 1, 0)}}, {"defect", "clear"}),
        # Wane that is now found may explain what was called a crack. That is no reason to undo another change.
        ({"wane": {"wane": (6, 6, 0), "crack": (2, 1, 0)}}, set()),
    ],
)
def test_only_what_scores_worse_is_taken_back(effects, taken_back):
    def scores_without(names):
        kept = [effect for name, effect in effects.items() if name not in names]
        return scores(BEFORE | {row: counts for effect in kept for row, counts in effect.items()})

    names, after = harmful_changes(CHANGED, scores(BEFORE), scores_without, "the boards")
    assert names == taken_back and after.totals == scores_without(names).totals
