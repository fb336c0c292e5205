"""Teaches a recipe's `[surface]`."""

from collections.abc import Sequence

from edge.labels.labelled import Labelled
from edge.recipe.surface import Surface
from edge.teach.evidence import outline_of
from edge.vision.evidence import PIXEL_MM
from edge.vision.outline.picture_quality import stretches
from edge.vision.strip_pipeline import StripPipeline


def teach_surface(examples: Sequence[Labelled], start: Surface) -> Surface:
    """`start`, widened so that wood like `examples` is not refused."""
    seen, pipeline = [], StripPipeline(PIXEL_MM, {})
    for example in examples:
        if outline := outline_of(example.bgr, pipeline):
            seen += [each for each in stretches(pipeline.colour, pipeline.features, outline) if each.brightness]
    return start.widened_to(seen)
