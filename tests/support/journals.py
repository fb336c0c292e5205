"""Journals of made-up boards, planned by the real optimiser."""

import contextlib
import functools
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from edge.board import Inspection, Status
from edge.cutting.optimiser import plan
from edge.journal.writer import Journal
from edge.recipe import load_recipe
from edge.record import Record
from tests.support.defects import random_defects

SIX_O_CLOCK = datetime(2027, 1, 31, 6).timestamp()


@functools.cache
def softwood():
    return load_recipe("softwood")


@functools.cache
def _planned():
    rng, records = np.random.default_rng(1), []
    for n in range(40):
        length_mm, (thickness_mm, width_mm) = rng.uniform(3000, 5400), ((25, 150), (50, 99.2), (25, 148.7))[n % 3]
        found = Inspection(Status.OK, tuple(random_defects(rng, length_mm, rng.integers(25))), length_mm, width_mm)
        cuts = plan(found.defects, length_mm, width_mm, softwood(), thickness_mm=thickness_mm)
        records.append(Record.of(found, softwood(), cuts, thickness_mm=thickness_mm, delivery="acknowledged"))
    return [*records, Record.of(Inspection(Status.GLARE), softwood()), replace(records[0], delivery="dropped")]


def board(n, every_s=60, **fields):
    """Of each 42, one is refused and one is dropped."""
    line = {"source": "green", "board_id": n, "boot": 1, "time_s": SIX_O_CLOCK + every_s * n}
    return replace(_planned()[n % 42], **line | fields)


def write_journal(folder, records, rules=None):
    with contextlib.closing(Journal(folder)) as journal:
        for count, record in enumerate(records, 1):
            journal.add(record, rules or softwood())
            assert count % 100 or journal.flush(60)
        assert journal.flush(60)
    return folder
