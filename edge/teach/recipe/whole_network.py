"""Teaches every layer of a cell network, which changes its answers for all kinds and all wood."""

import logging
from collections.abc import Sequence

import msgspec

from edge.files.shipped import find_table
from edge.labels.labelled import Labelled
from edge.labels.scoring import Tally, score_picture
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings
from edge.teach.dataset import Example
from edge.teach.network.cells import teach_cells
from edge.teach.recipe.draft import Draft, free_network_name, moved_to
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from edge.vision.weights import load_weights

_CONFIDENCES = (0.8, 0.85, 0.9, 0.95, 0.98)
_BOXED_OUTLINE = 0.75  # The rest of a box is not taught at all, so marks swell into it.
_FALSE_A_PICTURE = 0.05  # of one kind
_TUNED_ON = 300  # pictures

log = logging.getLogger(__name__)


def teach_whole_network(
    draft: Draft,
    examples: Sequence[Example],
    tight: Sequence[Labelled],
    kinds: Sequence[str],
    *,
    afresh: bool,
    steps: int,
    seed: int,
) -> None:
    """`tight` is `examples` with their boxes shrunk."""
    start, name = draft.start, free_network_name(draft.start)
    old = find_table(draft.network, start.folder)
    teach_cells(tight, kinds, draft.tables / name, start=None if afresh else old, steps=steps, seed=seed)
    outputs = load_weights(draft.tables / name).outputs
    moved = moved_to(name, start.detect, old, start.folder)  # One network runs, not two.
    detectors = {kind: each for kind, each in moved.items() if kind in outputs}
    for kind in kinds:
        cells = present if isinstance(present := start.detect.get(kind), CellsSettings) else CellsSettings()
        boxed = any(example.labelled.boxed and example.defects[kind] for example in examples)
        outline = max(cells.outline, _BOXED_OUTLINE) if boxed else cells.outline
        detectors[kind] = msgspec.structs.replace(cells, network=name, outline=outline)
    draft.detectors = detectors | draft.detectors
    if not any(each.patch for each in tight):
        tuned = raise_thresholds(draft.write(draft.tables / "tuned" / "tuned.toml"), examples)
        draft.detectors = {kind: tuned.detect[kind] for kind in draft.detectors}


def raise_thresholds(recipe: Recipe, examples: Sequence[Example]) -> Recipe:
    """Ask more confidence of a kind that often alarms on wood labelled clear, as far as no labelled defect is lost.

    A kind that the labels never name is left alone, since it may be there unmarked, unless a grid marks the clear wood.
    """
    labelled_kinds = {kind for example in examples for kind in example.labelled.legend.values()}
    if all(example.labelled.gridded for example in examples):
        labelled_kinds = set(recipe.detect)
    cells = {
        kind: each for kind, each in recipe.detect.items() if isinstance(each, CellsSettings) and kind in labelled_kinds
    }
    tallies = {
        kind: {level: Tally() for level in (each.confidence, *(c for c in _CONFIDENCES if c > each.confidence))}
        for kind, each in cells.items()
    }
    inspector, sample = Inspector(PIXEL_MM, recipe=recipe), examples[:: len(examples) // _TUNED_ON + 1]
    for labelled in (example.labelled for example in sample if cells):
        defects, layers = inspector.inspect(labelled.bgr).defects, labelled.layers()
        for kind, by_level in tallies.items():
            for level in by_level:
                sure = [defect for defect in defects if defect.kind != kind or defect.confidence >= level]
                by_level[level] += next(iter(score_picture(sure, layers, PIXEL_MM, [kind], touch=True).values()))
    detectors = dict(recipe.detect)
    for kind, by_level in tallies.items():
        at_first = by_level[cells[kind].confidence]
        safe = [level for level, tally in by_level.items() if tally.found >= at_first.found]
        bearable = max(by_level[safe[-1]].false, _FALSE_A_PICTURE * len(sample))
        level = next(level for level in safe if by_level[level].false <= bearable)
        if level != cells[kind].confidence:
            fewer = f"{by_level[level].false} false alarms on the taught pictures, not {at_first.false}"
            log.info("%s: confidence raised to %g, for %s", kind, level, fewer)
            detectors[kind] = msgspec.structs.replace(cells[kind], confidence=level)
    return msgspec.structs.replace(recipe, detect=detectors)
