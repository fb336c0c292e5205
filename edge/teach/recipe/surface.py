"""Teaches a recipe's `[surface]`."""

from collections.abc import Sequence

from edge.board import Box
from edge.labels.labelled import UNKNOWN, Labelled
from edge.recipe.surface import Surface
from edge.teach.evidence import outline_of
from edge.vision.evidence import PIXEL_MM
from edge.vision.outline.picture_quality import stretches
from edge.vision.strip_pipeline import StripPipeline

_MOST_UNCONFIRMED = 0.5  # of a board


def teach_surface(examples: Sequence[Labelled], start: Surface) -> Surface:
    """`start`, widened so that wood like `examples` is not refused."""
    seen, pipeline = [], StripPipeline(PIXEL_MM, {})
    for example in examples:
        if (outline := outline_of(example.bgr, pipeline)) and _is_vouched_for(example, outline.box):
            seen += [each for each in stretches(pipeline.colour, pipeline.features, outline) if each.brightness]
    return start.widened_to(seen)


def _is_vouched_for(example: Labelled, board: Box) -> bool:
    """One box on a board that a node refused as dark or blurred must not make the node trust such pictures."""
    x0, y0, x1, y1 = (max(round(side), 0) for side in board)
    return not example.all_kinds or bool((example.mask[y0:y1, x0:x1] == UNKNOWN).mean() < _MOST_UNCONFIRMED)
