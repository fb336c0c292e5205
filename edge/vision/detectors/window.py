"""The `window` detector: a defect is a patch of its taught colour (Jabo 4.2.1.1, 5.1)."""

from pathlib import Path

from edge.files.shipped import find_table
from edge.recipe.detectors import WindowSettings
from edge.vision.detectors.patches import face_votes, find_patches
from edge.vision.evidence import Evidence, Finder, Mark
from edge.vision.ops.cube import load_cube


def window_finder(settings: WindowSettings, kind: str, folder: Path) -> Finder:
    cube = load_cube(find_table(settings.cube, folder))

    def find(evidence: Evidence) -> list[Mark]:
        votes = face_votes(evidence, cube)
        return [
            Mark(kind, patch.box, patch.area, float(votes[patch.cells][patch.inside].mean()) / 255)
            for patch in find_patches(votes, settings.window_mm, settings.density)
        ]

    return find
