"""Scores recipes on examples, and says what the scores ask of whoever labelled them."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from edge.board import Status
from edge.labels.scoring import score_picture
from edge.recipe import Recipe
from edge.reports.mistakes import Mistakes
from edge.teach.dataset import Example
from edge.vision.batch import Inspectors
from edge.vision.evidence import PIXEL_MM

_LEARNT_F1 = 0.4  # on the very pictures that were taught
_ENOUGH_HELD_OUT = 10  # held-out defects, below which a score is mostly luck


@dataclass
class Scores:
    mistakes: Mistakes = field(default_factory=Mistakes)
    refused: int = 0  # pictures that a node would give no cuts for
    errors: dict[str, Counter[str]] = field(default_factory=dict)  # by row, then by picture


def score_recipe(recipe: Recipe, examples: Sequence[Example], kinds: Iterable[str]) -> Scores:
    """Pictures are scored in their own pixels, as `sawline score` does, so that a place can be found in its file."""
    inspectors, scores = functools.cache(lambda travel: Inspectors(recipe, travel, None)), Scores()
    for example in examples:
        picture, mm_per_px, travel = example.original or (None, PIXEL_MM, "down")
        labelled = picture.read() if picture else example.labelled
        found = inspectors(travel).inspect(labelled.bgr, mm_per_px, example.path)
        tallies = score_picture(found.defects, labelled.layers(), mm_per_px, kinds, travel, touch=labelled.gridded)
        scores.mistakes.add(example.path, labelled.bgr, mm_per_px, tallies, travel, found.defects, labelled.layers())
        scores.refused += found.status is not Status.OK
        for row, tally in tallies.items():
            scores.errors.setdefault(row, Counter())[example.path.name] += len(tally.missed) + tally.false
    return scores


def side_by_side(before: Scores, after: Scores) -> str:
    width = max(map(len, [*after.mistakes.totals, "refused"])) + 1
    lines = [f"{'':{width + 9}}{'before':>21}{'after':>21}", f"{'':{width}} labelled" + 2 * "  found  false     F1"]
    for row, new in after.mistakes.totals.items():
        cells = (
            f"{t.found:7}{t.false:7}{f'{t.f1:.3f}' if t.labelled else '-':>7}"
            for t in (before.mistakes.totals[row], new)
        )
        lines.append(f"{row:{width}}{new.labelled:9}" + "".join(cells))
    return "\n".join([*lines, f"{'refused':{width}}{after.mistakes.pictures:9}{before.refused:7}{after.refused:21}"])


def advice(before: Scores, after: Scores, on_taught: Scores) -> Iterator[str]:
    for row, taught in on_taught.mistakes.totals.items():
        if taught.labelled and (taught.f1 < _LEARNT_F1 or taught.found < taught.labelled / 2):
            worst = ", ".join(name for name, count in on_taught.errors[row].most_common(3) if count)
            yield (
                f"{row}: F1 is only {taught.f1:.2f} on the taught pictures themselves, so wood that looks alike may be "
                f"labelled both ways, or this detector cannot tell it from clear wood; check {worst}"
            )
    for row, new in after.mistakes.totals.items():
        if new.f1 < before.mistakes.totals[row].f1:
            yield f"{row}: worse than before on the held-out boards; label more of it, or leave it out with --kinds"
    if few := ", ".join(row for row, tally in after.mistakes.totals.items() if tally.labelled < _ENOUGH_HELD_OUT):
        yield f"under {_ENOUGH_HELD_OUT} were held out of {few}: label more boards before you trust those scores"
