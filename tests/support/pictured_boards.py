"""Made-up boards that have working pictures, for a journal."""

import contextlib

import numpy as np
from msgspec.structs import replace

from edge.board import Defect, Face
from edge.cutting.rules import Rules
from edge.cutting.sizes import Lengths
from edge.journal.writer import Journal
from edge.record import Record
from edge.vision.evidence import PIXEL_MM
from edge.vision.working_picture import WorkingPicture

RULES = Rules(grades={"A": 1.0}, lengths=Lengths(min_mm=300))
WOOD = np.random.default_rng(0).integers(120, 200, (200, 160, 3), np.uint8)  # about 20 kB as a JPEG
PICTURE = WorkingPicture(WOOD, PIXEL_MM, (1.0, 1.0), (10, 10, 150, 190))
KNOT = Defect("sound_knot", (0, 0, 10, 10), 100, 0.99, (20, 20, 60, 60))
CRACK = Defect("crack", (0, 0, 1, 30), 30, 0.99, (50, 40, 55, 100))  # It begins on the knot.
RESIN = Defect("resin", (0, 0, 3, 9), 27, 0.99, (100, 120, 120, 160))
UNDERNEATH = replace(KNOT, face=Face.BOTTOM)
HANDED_OVER = replace(UNDERNEATH, box_px=(0, 0, 0, 0), nodes_back=1)


def add_board(journal, board_id, faces=(Face.TOP,), **fields):
    usual = {"status": "ok", "defects": (KNOT, CRACK, RESIN, UNDERNEATH, HANDED_OVER), "length_mm": 120, "width_mm": 38}
    journal.add(
        Record(board_id=board_id, **usual | fields), RULES, WOOD[::4, ::4], working=dict.fromkeys(faces, PICTURE)
    )
    assert journal.flush(60)


def add_boards(folder, ids, limit_mb=2000, **fields):
    with contextlib.closing(Journal(folder, limit_mb)) as journal:
        for board_id in ids:
            add_board(journal, board_id, **fields)
    return folder
