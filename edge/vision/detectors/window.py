"""The `window` detector: a defect is a patch of its taught colour (Jabo 4.2.1.1, 5.1)."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from edge.files.shipped import find_table
from edge.vision.detectors.base import Detector, Finder
from edge.vision.detectors.patches import face_votes, find_patches
from edge.vision.evidence import Evidence, Mark
from edge.vision.ops.cube import load_cube

Millimetres = Annotated[float, Meta(gt=0, le=1000)]
Share = Annotated[float, Meta(gt=0, le=1)]


class Window(Detector, tag="window", frozen=True, kw_only=True):
    cube: str
    window_mm: tuple[Millimetres, Millimetres]  # across, along
    density: Share = 0.5

    def tables(self) -> tuple[str, ...]:
        return (self.cube,)

    def load(self, kind: str, folder: Path) -> Finder:
        cube = load_cube(find_table(self.cube, folder))

        def find(evidence: Evidence) -> list[Mark]:
            votes = face_votes(evidence, cube)
            return [
                Mark(kind, patch.box, patch.area, float(votes[patch.cells][patch.inside].mean()) / 255)
                for patch in find_patches(votes, self.window_mm, self.density)
            ]

        return find
