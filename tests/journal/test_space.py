"""What a full journal, or one on a full disk, keeps."""

import contextlib
import shutil
import sqlite3
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from edge.board import Face
from edge.errors import InputError
from edge.journal import writer
from edge.journal.corrections import Correction, add_corrections, corrected_boards, remove_corrections
from edge.journal.disk import Store
from edge.journal.events import Event, add_event, read_event, read_events
from edge.journal.schema import ask
from edge.journal.space import bytes_by_pool
from edge.journal.store import read_board, read_journal, read_picture, reading
from edge.journal.working_pictures import kept_boards, read_faces
from edge.journal.writer import Journal
from tests.support.pictured_boards import KNOT, add_board, add_boards

REST = [Correction(says="rest_right")]


def kept(folder):
    return [board.number for board in kept_boards(folder)]


def on_disk(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_corrected_refused_and_unsure_boards_outlive_the_rest_within_the_limit(tmp_path):
    special = {3: {"defects": (replace(KNOT, confidence=0.6),)}, 4: {"status": "glare"}}
    with contextlib.closing(Journal(tmp_path, limit_mb=2)) as journal:
        for number in range(1, 151):
            add_board(journal, number, (Face.TOP, Face.LEFT), **{"source": "x" * 9000} | special.get(number, {}))
            if number <= 2:
                stored = add_corrections(tmp_path, number, REST)
            if number == 2:
                remove_corrections(tmp_path, 2, [stored[0].id])
            assert on_disk(tmp_path) <= 2e6 and kept(tmp_path)[-1] == number
    assert kept(tmp_path)[:3] == [1, 3, 4] and kept(tmp_path)[-2:] == [149, 150]
    assert all(len(read_faces(tmp_path, number)) == 2 and read_picture(tmp_path, number) for number in kept(tmp_path))
    numbers = [entry.number for entry in read_journal(tmp_path)]
    assert numbers[:3] == [1, 3, 4] and numbers[3] > 50 and len(numbers) > 40
    with pytest.raises(InputError, match="no working picture"):
        add_corrections(tmp_path, numbers[3], REST)
    with reading(tmp_path) as db:
        counted = bytes_by_pool(db)
        stored = [
            ask(db, "SELECT sum(length(jpeg)) FROM pictures"),
            ask(db, "SELECT sum(length(jpeg) + length(patches)) FROM working_pictures"),
        ]
    assert [counted.pop("pictures"), sum(counted.values()) - counted["limit"]] == stored


def test_many_refused_boards_do_not_push_out_an_unsure_one(tmp_path):
    add_boards(tmp_path, [1], 1, defects=(replace(KNOT, confidence=0.6),))
    add_boards(tmp_path, range(80), 1, status="too_dark")
    assert kept(tmp_path)[0] == 1 and kept(tmp_path)[1] > 40


def test_a_correction_is_refused_before_one_would_be_forgotten_and_a_lower_limit_takes_them_last(tmp_path):
    with contextlib.closing(Journal(tmp_path, limit_mb=3)) as journal, pytest.raises(InputError, match="limit_mb"):
        for number in range(1, 200):
            add_board(journal, number)
            add_corrections(tmp_path, number, REST)
    corrected = list(range(1, number))
    add_boards(tmp_path, range(60), 3)
    assert corrected_boards(tmp_path) == corrected == kept(tmp_path)[: len(corrected)]
    add_boards(tmp_path, [9999], 1)
    left, last = corrected_boards(tmp_path), list(read_journal(tmp_path))[-1]
    assert len(left) > 15 and left == corrected[-len(left) :] and last.record.board_id == 9999
    assert set(kept(tmp_path)) <= {*left, last.number} and on_disk(tmp_path) <= 1e6


def test_on_a_nearly_full_disk_new_working_pictures_only_take_the_place_of_old_ones(tmp_path, monkeypatch):
    before = on_disk(add_boards(tmp_path, range(20)))
    add_corrections(tmp_path, 1, REST)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=50_000_000))
    add_boards(tmp_path, range(30))
    assert on_disk(tmp_path) < 1.3 * before  # Records and small pictures still grow.
    assert len(kept(tmp_path)) <= 20 and (kept(tmp_path)[0], kept(tmp_path)[-1]) == (1, 50)


def test_when_the_file_cannot_grow_all_records_and_corrected_pictures_stay(tmp_path, monkeypatch):
    class Cramped(Store):
        def __init__(self, *args):
            super().__init__(*args)
            self._db.execute("PRAGMA max_page_count = 200")  # SQLite then fails as it does on a full disk.

    monkeypatch.setattr(writer, "RETRY_S", 0.001)
    add_corrections(add_boards(tmp_path, [0]), 1, REST)
    with contextlib.closing(Journal(tmp_path, open_store=Cramped)) as journal:
        for board_id in range(1, 80):
            add_board(journal, board_id)
    assert [entry.record.board_id for entry in read_journal(tmp_path)] == list(range(80))
    assert read_faces(tmp_path, 1) and 2 not in kept(tmp_path)


def test_during_a_long_read_working_pictures_are_left_out_rather_than_pass_the_limit(tmp_path):
    with contextlib.closing(Journal(tmp_path, limit_mb=10)) as journal:
        add_board(journal, 1)
        with reading(tmp_path) as db:
            db.executescript("BEGIN; SELECT * FROM boards")
            for number in range(2, 32):
                add_board(journal, number, tuple(Face))
            assert (tmp_path / "journal.sqlite-wal").stat().st_size < 3e6 and 31 not in kept(tmp_path)
        for number in range(32, 35):
            add_board(journal, number)
    assert len(list(read_journal(tmp_path))) == kept(tmp_path)[-1] == 34


def test_many_alarms_push_out_no_change(tmp_path):
    with contextlib.closing(Journal(tmp_path, limit_mb=1)) as journal:
        add_board(journal, 1)
        change = add_event(tmp_path, Event("change", 5.0, {"price": 3}))
        for n in range(900):
            journal.note(Event("alarm", n, {"cause": "x" * 1000}))
    assert read_events(tmp_path, "change") == [read_event(tmp_path, change)] == [("change", 5.0, {"price": 3}, change)]
    newest, *_, oldest = read_events(tmp_path, "alarm", most=1000)
    assert newest.time_s == 899 and oldest.time_s > 0 and read_board(tmp_path, 1)
    assert read_events(tmp_path, "alarm", before=newest.id, most=1)[0].time_s == 898


def test_a_result_that_was_waiting_when_the_node_died_is_unconfirmed_once_it_starts(tmp_path):
    add_boards(tmp_path, [1], delivery="acknowledged")
    with contextlib.closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db, db:
        db.execute("UPDATE boards SET record = replace(record, 'acknowledged', 'waiting')")
    with contextlib.closing(Journal(tmp_path)) as journal:
        add_board(journal, 2, delivery="waiting")
        assert [entry.record.delivery for entry in read_journal(tmp_path)] == ["unconfirmed", "waiting"]
    assert read_board(tmp_path, 2).record.delivery == "unconfirmed"
