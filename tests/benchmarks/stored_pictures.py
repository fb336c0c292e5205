"""How well stored pictures stand in for boards: `python -m tests.benchmarks.stored_pictures FOLDER_OF_VSB`.

Real boards are inspected and journalled, and then inspected again from the journal under the same recipe. The files
are JPEG already, which would flatter a second JPEG. So they are moved off their grid, and given a camera's noise.
"""

import contextlib
import csv
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from edge.board import Face
from edge.cutting.optimiser import plan
from edge.images import list_images, read_image
from edge.journal import working_pictures
from edge.journal.store import read_journal
from edge.journal.writer import Journal
from edge.record import Record
from edge.reports.reinspection import Reinspector
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector

CAMERAS = PIXEL_MM, (0.38, 0.38)
NOISE_LEVELS, BELT_PX = 2, 60


def boards(vsb):
    yield from map(read_image, list_images([vsb / "whole-boards"]))
    with (vsb / "val" / "boards.csv").open() as listing:
        for row in csv.DictReader(listing):
            bgr = np.vstack([read_image(vsb / "val" / "images" / f"{name}.jpg") for name in row["frames"].split()])
            belt = np.median(bgr[:, :8], axis=(0, 1)).tolist()
            yield cv2.copyMakeBorder(bgr, BELT_PX, BELT_PX, 0, 0, cv2.BORDER_CONSTANT, value=belt)


def filmed(bgr, mm_per_px):
    across, along = np.divide(PIXEL_MM, mm_per_px)
    bgr = cv2.resize(bgr[3:, 3:], None, fx=across, fy=along, interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).normal(0, NOISE_LEVELS, (509, *bgr.shape[1:])).round().astype(np.int8)
    return cv2.add(bgr, np.resize(noise, bgr.shape), dtype=cv2.CV_8U)


def grades_by_mm(record, recipe):
    grades = np.zeros(30_000, "U12")
    for piece in plan(**record.graded_board._asdict(), recipe=recipe).pieces if record.graded else ():
        grades[piece.start_mm : piece.end_mm] = piece.grade
    return grades


def measure(vsb, mm_per_px, folder):
    inspector = Inspector(mm_per_px)
    recipe, rows = inspector.recipe, []
    with contextlib.closing(Journal(folder)) as journal:
        for bgr in boards(vsb):
            found = inspector.inspect(filmed(bgr, mm_per_px))
            record = Record.of(found, recipe, status=str(found.cut_status))
            journal.add(record, recipe, working={Face.TOP: inspector.take_picture(found)})
            assert journal.flush(60)
    again = Reinspector(folder, recipe)
    for entry in read_journal(folder):
        if entry.record.graded:
            started_s, new = time.thread_time(), again.record_of(entry)
            spent_s, length_mm = time.thread_time() - started_s, round(entry.record.length_mm)
            same = (grades_by_mm(entry.record, recipe) == grades_by_mm(new, recipe))[:length_mm].sum()
            size = working_pictures.bytes_of(working_pictures.read_faces(folder, entry.number).values())
            rows.append((same, length_mm, size, spent_s))
    same, length_mm, size, spent_s = np.transpose(rows)
    print(
        f"{mm_per_px[0]}x{mm_per_px[1]} mm: {len(rows)} graded boards, {length_mm.sum() / 1000:.0f} m;"
        f" the same grade on {same.sum() / length_mm.sum():.1%}, and on over 99% of {(same > 0.99 * length_mm).sum()};"
        f" {size.sum() / length_mm.sum():.0f} kB a metre; {1000 * np.median(spent_s):.0f} ms to inspect one again"
    )


def main(vsb):
    cv2.setNumThreads(1)
    for mm_per_px in CAMERAS:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(vsb), mm_per_px, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
