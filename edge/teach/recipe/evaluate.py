"""Scores recipes on examples, and says what the scores ask of whoever labelled them."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from edge.board import Status
from edge.labels.scoring import Tally, rows_of, score_picture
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

    @property
    def totals(self) -> dict[str, Tally]:
        return self.mistakes.totals

    def worst(self, row: str) -> str:
        return ", ".join(name for name, count in self.errors[row].most_common(3) if count)


def score_recipes(runs: Iterable[tuple[Recipe, Sequence[Example]]], kinds: Sequence[str]) -> Scores:
    """The sum of each recipe's scores on its own pictures."""
    scores = Scores()
    for recipe, examples in runs:
        _add_scores(scores, recipe, examples, kinds)
    return scores


def _add_scores(scores: Scores, recipe: Recipe, examples: Sequence[Example], kinds: Sequence[str]) -> None:
    """Pictures are scored in their own pixels, as `sawline score` does, so that a place can be found in its file."""
    inspectors = functools.cache(lambda travel: Inspectors(recipe, travel, None))
    for example in examples:
        picture, mm_per_px, travel = example.original or (None, PIXEL_MM, "down")
        labelled = picture.read() if picture else example.labelled
        found = inspectors(travel).inspect(labelled.bgr, mm_per_px, example.path)
        layers = labelled.layers()
        tallies = score_picture(found.defects, layers, mm_per_px, kinds, travel, touch=labelled.gridded)
        scores.mistakes.add(example.path, labelled.bgr, mm_per_px, tallies, travel, found.defects, layers)
        scores.refused += found.status is not Status.OK
        for row, tally in tallies.items():
            scores.errors.setdefault(row, Counter())[example.path.name] += len(tally.missed) + tally.false


def side_by_side(title: str, before: Scores, after: Scores) -> str:
    rows = [row for row, new in after.totals.items() if new.labelled or new.false or before.totals[row].false]
    width = max(map(len, [*rows, "refused"])) + 1
    lines = [f"{title:{width + 24}}before{'after':>21}", f"{'':{width}} labelled" + 2 * "  found  false     F1"]
    for row in rows:
        cells = (
            f"{t.found:7}{t.false:7}{f'{t.f1:.3f}' if t.labelled else '-':>7}"
            for t in (before.totals[row], after.totals[row])
        )
        lines.append(f"{row:{width}}{after.totals[row].labelled:9}" + "".join(cells))
    return "\n".join([*lines, f"{'refused':{width}}{after.mistakes.pictures:9}{before.refused:7}{after.refused:21}"])


def advice(changed: Iterable[str], held_out: Scores, on_all: Scores) -> Iterator[str]:
    rows = [row for row in on_all.totals if any(row in rows_of(kind) for kind in changed)]
    for row in rows:
        taught = on_all.totals[row]
        if taught.labelled and (taught.f1 < _LEARNT_F1 or taught.found < taught.labelled / 2):
            yield (
                f"{row}: F1 is only {taught.f1:.2f} on the taught pictures themselves, so wood that looks alike may be "
                f"labelled both ways, or this detector cannot tell it from clear wood; check {on_all.worst(row)}"
            )
    labelled = [row for row in rows if on_all.totals[row].labelled and row in held_out.totals]
    if few := ", ".join(row for row in labelled if held_out.totals[row].labelled < _ENOUGH_HELD_OUT):
        yield f"under {_ENOUGH_HELD_OUT} were held out of {few}: label more boards before you trust those scores"
    if rows and not held_out.mistakes.pictures:
        yield "no board was held out, so nothing shows how the recipe does on other boards"
