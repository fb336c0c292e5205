import contextlib
import errno
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from edge.board import Defect
from edge.cutting.rules import Rules
from edge.cutting.sizes import Lengths
from edge.errors import InputError
from edge.journal import writer as journal_module
from edge.journal.disk import Store
from edge.journal.schema import decode_record
from edge.journal.store import FILE_NAME, read_journal, read_picture
from edge.journal.writer import Journal
from edge.record import Record

RULES = Rules(grades={"A": 1.0}, lengths=Lengths(min_mm=300))
NOISE = np.random.default_rng(0).integers(0, 256, (300, 60, 3), np.uint8)  # about 10 kB as a JPEG
KNOTS = tuple(Defect("sound_knot", (1.0, y, 20.0, y + 20.0), 300.0, 0.9) for y in range(10))


def board(board_id, **fields):
    return Record(status="ok", board_id=board_id, defects=KNOTS, size_px=(60, 300), mm_per_px=(0.4, 0.4), **fields)


class ReportingStore(Store):
    def write(self, rows, events):
        numbers = super().write(rows, events)
        for row in rows:
            os.write(1, b"%d\n" % json.loads(row.record_json)["board_id"])
        return numbers


def ids(folder):
    return [entry.record.board_id for entry in read_journal(folder)]


def test_a_board_comes_back_with_its_last_update_rules_and_picture(tmp_path):
    with contextlib.closing(Journal(tmp_path)) as journal:
        pending = journal.add(board(7, source="'); DROP TABLE boards; --", length_mm=np.float32(120)), RULES, NOISE)
        journal.update(pending, delivery="unconfirmed", sent="CUT 7")
        assert journal.flush()
        journal.update(pending, delivery="acknowledged")
    (entry,) = read_journal(tmp_path)
    assert entry == (1, pending.record, RULES) and entry.record.delivery == "acknowledged"
    assert read_picture(tmp_path, 1).startswith(b"\xff\xd8")
    assert (journal.lost, journal.fault) == (0, "")


def test_the_limit_takes_the_oldest_pictures_then_the_oldest_boards_whatever_the_clock_says(tmp_path):
    steps_s = [0, -3600, 365 * 86400, -86400]
    for run, step_s in enumerate(steps_s):
        with contextlib.closing(Journal(tmp_path, limit_mb=1)) as journal:
            for i in range(200 * run, 200 * run + 200):
                journal.add(board(i, time_s=1.8e9 + step_s + i), RULES, NOISE)
                if i % 10 == 0:
                    assert journal.flush()
                    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1e6
    kept = ids(tmp_path)
    assert 200 < len(kept) < 800 and kept == list(range(800 - len(kept), 800))
    assert read_picture(tmp_path, 800) and not read_picture(tmp_path, 700)


def test_a_hung_disk_holds_up_nobody_and_costs_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_WAITING", 150)
    disk = threading.Event()
    with contextlib.closing(Journal(tmp_path, open_store=lambda *where: disk.wait() and Store(*where))) as journal:
        added = [journal.add(board(i), RULES, NOISE) for i in range(200)]
        while not added[-1].changes:
            assert not journal.flush(0.02)
        assert "too slow" in journal.fault
        assert added[-1].jpeg and sum(bool(pending.jpeg) for pending in added) <= 110
        disk.set()
    assert journal.lost == 50
    assert ids(tmp_path) == list(range(50, 200))


def test_boards_wait_out_a_full_disk(tmp_path):
    full = True

    class Full(Store):
        def write(self, rows, events):
            if full:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(rows, events)

    with contextlib.closing(Journal(tmp_path, open_store=Full)) as journal:
        for i in range(5):
            journal.add(board(i), RULES, NOISE)
        assert not journal.flush(0.2) and "No space left" in journal.fault
        full = False
        assert journal.flush() and not journal.fault
    assert ids(tmp_path) == list(range(5))


def test_when_the_file_cannot_grow_old_pictures_make_room_for_records(tmp_path, monkeypatch):
    class Cramped(Store):
        def __init__(self, *args):
            super().__init__(*args)
            self._db.execute("PRAGMA max_page_count = 150")  # SQLite then fails as it does on a full disk.

    monkeypatch.setattr(journal_module, "RETRY_S", 0.001)
    with contextlib.closing(Journal(tmp_path, open_store=Cramped)) as journal:
        for i in range(120):
            journal.add(board(i), RULES, NOISE)
            assert journal.flush()
    assert ids(tmp_path) == list(range(120)) and not read_picture(tmp_path, 1)


def test_a_damaged_journal_is_kept_and_a_new_one_begun(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "RETRY_S", 0.001)
    for turn in (1, 2):
        (tmp_path / FILE_NAME).write_bytes(bytes([turn]) * 9000)
        with pytest.raises(InputError, match=r"journal\.sqlite: cannot be read"):
            ids(tmp_path)
        with contextlib.closing(Journal(tmp_path)) as journal:
            journal.add(board(turn), RULES)
        assert ids(tmp_path) == [turn]
        for stale in tmp_path.glob(f"{FILE_NAME}-*"):
            stale.unlink()
    assert [file.read_bytes()[0] for file in sorted(tmp_path.glob("damaged-*.sqlite"))] == [1, 2]


def test_a_record_that_cannot_be_encoded_is_counted_and_holds_up_no_other(tmp_path):
    with contextlib.closing(Journal(tmp_path)) as journal:
        bad = journal.add(board(1, source=object()), RULES, NOISE)
        assert journal.flush() and "could not be encoded" in journal.fault
        journal.update(bad, delivery="acknowledged")
        journal.add(board(2), RULES, NOISE)
    assert (ids(tmp_path), journal.lost) == ([2], 1) and read_picture(tmp_path, 1)


READER = """
import os, sys
from edge.cli import main, report
if os.getuid() == 0:
    main(["report", sys.argv[2]])  # This loads all that it needs from folders that only root may read.
    os.setuid(65534)
sys.exit(main(["report", sys.argv[1]]))
"""


def test_a_user_who_may_only_read_gets_a_report_and_one_who_may_not_gets_the_cure(tmp_path):
    with tempfile.TemporaryDirectory() as name:
        for folder in tmp_path, Path(name):
            with contextlib.closing(Journal(folder)) as journal:
                journal.add(board(1), RULES)
        folder.chmod(0o555)
        for mode, code in (0o444, 0), (0o000, 2):
            (folder / FILE_NAME).chmod(mode)
            done = subprocess.run([sys.executable, "-c", READER, folder, tmp_path], capture_output=True, text=True)
            assert (done.returncode, "sudo" in done.stderr) == (code, bool(code)), done.stderr


@pytest.mark.parametrize("damage", ["substr(record, 1, 30)", "replace(record, 'ok', x'ff')"])
def test_one_damaged_record_does_not_hide_the_rest_or_stop_the_next_start(tmp_path, caplog, damage):
    with contextlib.closing(Journal(tmp_path)) as journal:
        for i in range(3):
            journal.add(board(i), RULES)
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db, db:
        db.execute(f"UPDATE boards SET record = {damage} WHERE number = 2")
    with contextlib.closing(Journal(tmp_path)) as journal:
        journal.add(board(3), RULES, resumes=True)
    assert ids(tmp_path) == [0, 2, 3] and "record 2 is damaged" in caplog.text


@pytest.mark.parametrize("damage", ["substr(rules, 1, 30)", "replace(rules, 'A', x'ff')"])
def test_one_damaged_recipe_hides_only_its_own_boards_until_it_is_used_again(tmp_path, damage):
    with contextlib.closing(Journal(tmp_path)) as journal:
        for i in range(2):
            journal.add(board(i, recipe_version=str(i)), RULES)
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db, db:
        db.execute(f"UPDATE recipes SET rules = {damage} WHERE version = '0'")
    assert ids(tmp_path) == [1]
    with contextlib.closing(Journal(tmp_path)) as journal:
        journal.add(board(2, recipe_version="0"), RULES)
    assert ids(tmp_path) == [0, 1, 2]


def test_a_released_defects_face_is_migrated_and_a_limit_of_that_name_is_not():
    fields = board(1, waste_mm={"face": 120}).to_json()
    assert decode_record(json.dumps(fields)) == board(1, waste_mm={"face": 120})
    fields["defects"][0]["face"] = 1
    record = decode_record(json.dumps(fields))
    assert (record.defects[0].face, record.defects[0].nodes_back, record.waste_mm) == ("bottom", 1, {"face": 120})


def test_a_journal_of_another_format_is_left_alone(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 9")
    before = (tmp_path / FILE_NAME).read_bytes()
    journal = Journal(tmp_path)
    journal.add(board(1), RULES)
    journal.close(0.2)
    assert "format 9" in journal.fault and (tmp_path / FILE_NAME).read_bytes() == before
    with pytest.raises(InputError, match="format 9"):
        ids(tmp_path)


WRITER = """
import itertools, sys, time
from pathlib import Path
from edge.journal.writer import Journal
from tests.journal.test_writer import NOISE, RULES, ReportingStore, board
journal = Journal(Path(sys.argv[1]), open_store=ReportingStore)
for i in itertools.count(int(sys.argv[2])):
    journal.update(journal.add(board(i), RULES, NOISE), delivery="acknowledged")
    time.sleep(0.001)
"""


def test_after_kill_9_it_holds_every_board_reported_as_stored(tmp_path):
    rng, reported = random.Random(1), set()
    for turn in range(12):
        command = [sys.executable, "-c", WRITER, tmp_path, str(turn * 10**6)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as node:
            reported.add(int(node.stdout.readline()))
            time.sleep(rng.uniform(0, 0.15))
            node.kill()
            reported.update(map(int, node.stdout))
        kept = ids(tmp_path)
        assert reported <= set(kept) and kept == sorted(set(kept))
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
