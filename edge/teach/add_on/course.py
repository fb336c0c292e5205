"""From labelled pictures and a recipe's network to add-ons for it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from tqdm import tqdm

from edge.kinds import ANY_KNOT, KNOTS
from edge.labels.labelled import Labelled
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings, DetectorSettings
from edge.teach.add_on.blocks import Blocks, make_blocks
from edge.teach.add_on.crops import RENDERED
from edge.teach.add_on.layers import AddOn
from edge.teach.add_on.lessons import Marked, mark_mistakes, output_for
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from edge.vision.weights import Weights, logit_of

STEPS = 1000
_LEAST_RAISED_LOGIT, _ABOVE_CONFIDENCE = 2.0, 2.5  # The close-up network is not taught, and must be outvoted.


def mark_all(
    recipe: Recipe,
    network: str,
    drawn: Sequence[Labelled],
    tight: Sequence[Labelled],
    kinds: Collection[str],
    named: Collection[str],
) -> list[Marked]:
    """See `mark_mistakes`."""
    inspector = Inspector(PIXEL_MM, recipe=recipe)
    pairs = tqdm(
        zip(drawn, tight, strict=True), desc="comparing", total=len(drawn), unit="picture", leave=False, disable=None
    )
    return [mark_mistakes(inspector, network, *pair, kinds, named) for pair in pairs]


class Course:
    """Looks at the pictures once, and can then learn from any of them."""

    def __init__(
        self,
        pictures: Sequence[Marked],
        detectors: Mapping[str, DetectorSettings],
        weights: Weights,
        steps: int,
        seed: int,
    ) -> None:
        self._pictures, self._steps, self._seed = pictures, steps, seed
        outputs = self.outputs_taught_by(range(len(pictures)))
        self._raised_to = dict.fromkeys(
            sorted(outputs | ({ANY_KNOT} if outputs & set(KNOTS) else set())), _LEAST_RAISED_LOGIT
        )
        for kind, settings in detectors.items():
            if output_for(kind) in self._raised_to and isinstance(settings, CellsSettings):
                logit = logit_of(settings.confidence) + _ABOVE_CONFIDENCE
                self._raised_to[output_for(kind)] = max(logit, _LEAST_RAISED_LOGIT)
        self._blocks = make_blocks(pictures, weights, list(self._raised_to), seed)

    def outputs_taught_by(self, pictures: Collection[int]) -> set[str]:
        return {lesson.output for n in pictures for lesson in self._pictures[n].lessons}

    def learn(self, pictures: Collection[int]) -> AddOn:
        from edge.teach.add_on.fitting import fit

        shown = np.isin(self._blocks.picture, [RENDERED, *pictures])
        return fit(Blocks(*(each[shown] for each in self._blocks)), self._raised_to, self._steps, self._seed)
