"""A journal's working pictures, inspected again with the detectors of another recipe."""

import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from edge.board import Defect, Face, Inspection, Scale, Status, gaps_between
from edge.errors import InputError
from edge.faces import join_views, widened
from edge.journal.store import Entry
from edge.journal.working_pictures import StoredFace, kept_boards, read_faces
from edge.recipe import Recipe
from edge.record import Record
from edge.vision.inspector import Inspector

# The refusals that a recipe decides. Any other would have come about under every recipe.
_BY_THE_RECIPE = (
    *(Status.TOO_DARK, Status.GLARE, Status.BLURRED),
    *(Status.NO_COLOUR, Status.UNKNOWN_SURFACE, Status.TOO_COARSE),
)
_MEASURED = "length_mm", "width_mm", "crook_mm", "middle_line_mm", "looked_for"

log = logging.getLogger(__name__)


def has_other_detectors(record: Record, recipe: Recipe) -> bool:
    """A record of format 1 names only its whole recipe, so there any other recipe may have others."""
    return record.recipe_version != recipe.version and record.detectors_version != recipe.detectors_version


def depends_on_detectors(record: Record) -> bool:
    return record.view == "face" and (record.graded or record.status in _BY_THE_RECIPE)


class Reinspector:
    """For one thread."""

    def __init__(self, journal: Path, recipe: Recipe) -> None:
        self._journal, self._recipe = journal, recipe
        self._inspector = functools.lru_cache(len(Face))(self._new_inspector)
        self._kept = {board.number for board in kept_boards(journal)}  # Most boards of a large journal have none.

    def record_of(self, entry: Entry) -> Record | None:
        """The record with the status, sizes and defects that are found now. It has not been planned again.

        None unless the journal has all that the board's grade depends on.
        """
        old = entry.record
        if entry.number not in self._kept or not depends_on_detectors(old):
            return None
        try:
            if not _is_whole(old, faces := read_faces(self._journal, entry.number)):
                return None
            seen = {face: self._inspected(stored) for face, stored in faces.items()}
        except InputError as error:
            log.warning("record %d was not inspected again: %s", entry.number, error)
            return None
        found = join_views(seen.pop(Face.TOP), seen)
        handed_over = tuple(defect for defect in old.defects if defect.nodes_back)
        return replace(
            old,
            **{field: getattr(found, field) for field in _MEASURED},
            status=str(found.cut_status),
            defects=(*(_as_the_end_said(defect, old.defects) for defect in found.defects), *handed_over),
            rejected=found.rejected,
            detectors_version=self._recipe.detectors_version,
        )

    def _new_inspector(self, mm_per_px: Scale) -> Inspector:
        return Inspector(mm_per_px, recipe=self._recipe)

    def _inspected(self, stored: StoredFace) -> Inspection:
        """As if from the camera's own rows, so that the same layout places its defects."""
        layout = stored.layout
        found = self._inspector(layout.mm_per_px).inspect(stored.bgr())

        def placed(defects: Sequence[Defect]) -> tuple[Defect, ...]:
            return tuple(replace(defect, box_px=layout.to_camera(defect.box_px)) for defect in defects)

        found = replace(found, defects=placed(found.defects), rejected=placed(found.rejected))
        (across_mm, along_mm), (across, along) = layout.mm_per_px, layout.step
        if self._recipe.is_too_coarse((round(across_mm / across, 6), round(along_mm / along, 6))):
            found = replace(found, status=Status.TOO_COARSE)
        return found if layout.widened == 1 else widened(found, layout.widened)


def _is_whole(record: Record, faces: Mapping[Face, StoredFace]) -> bool:
    """A board that the top's picture refused was never joined with its other views, or with a hand-over."""
    if Face.TOP not in faces or any(view.face not in faces for view in record.views):
        return False
    return record.graded or faces[Face.TOP].layout.only_view or (bool(record.views) and not _may_lack_hand_over(record))


def _may_lack_hand_over(record: Record) -> bool:
    return record.both_faces and all(view.face is not Face.BOTTOM for view in record.views)


def _as_the_end_said(defect: Defect, old: Sequence[Defect]) -> Defect:
    """A traced line that the record calls pith was a crack, until an end-face node saw the pith there."""
    lines = (each for each in old if each.kind == "pith" and each.trace_mm and each.face is defect.face)
    if defect.kind == "crack" and any(max(gaps_between(defect.box_mm, line.box_mm)) < 0 for line in lines):
        return replace(defect, kind="pith")
    return defect
