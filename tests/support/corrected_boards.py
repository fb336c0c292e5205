"""Journals of inspected pictures, corrected as an operator would who knew their labels."""

import contextlib

from edge import Inspector
from edge.board import Face
from edge.journal.corrections import Correction, add_corrections
from edge.journal.store import read_journal
from edge.journal.working_pictures import read_layouts
from edge.journal.writer import Journal
from edge.labels.scoring import score_picture
from edge.record import Record
from edge.vision.evidence import PIXEL_MM


def journal_of(folder, pictures):
    """The pictures are at the working scale, and get the ids 1, 2 and so on."""
    inspector = Inspector(PIXEL_MM)
    with contextlib.closing(Journal(folder)) as journal:
        for board_id, bgr in enumerate(pictures, 1):
            found = inspector.inspect(bgr)
            record, working = Record.of(found, inspector.recipe, board_id=board_id), inspector.take_picture(found)
            journal.add(record, inspector.recipe, bgr[::8, ::8], working={Face.TOP: working})
            assert journal.flush(60)
    return folder


def correct(journal, labelled, kinds):
    """Dismiss the false reports and draw the missed defects of `kinds` on the first boards. Returns how many."""
    count = 0
    for entry, labels in zip(list(read_journal(journal)), labelled, strict=False):
        defects, layout = entry.record.defects, read_layouts(journal, entry.number)[Face.TOP]
        corrections = []
        for kind, tally in score_picture(defects, labels.layers(), PIXEL_MM, kinds).items():
            if kind in kinds:
                false = (n for n, defect in enumerate(defects) if defect.box_px in tally.false_alarms)
                corrections += (Correction(says="no_defect", defect=n) for n in false)
                corrections += (
                    Correction(says="missed", kind=kind, box_px=layout.from_camera(box)) for box in tally.missed
                )
        add_corrections(journal, entry.number, [*corrections, Correction(says="rest_right")])
        count += len(corrections)
    return count
