import contextlib
import json
import sqlite3
import threading
import zipfile
from pathlib import Path

import pytest

from edge.board import Face
from edge.cli import main
from edge.cutting.plan import Piece
from edge.journal.corrections import Correction, add_corrections, read_corrections
from edge.journal.events import Event, add_event, read_events
from edge.journal.store import read_journal, read_picture
from edge.journal.working_pictures import kept_boards, read_faces
from edge.journal.writer import Journal
from edge.node.saved_state import StateFile, sole_use_of
from edge.node.settings import load_recipes, load_settings
from edge.recipe import load_recipe
from edge.record import Record
from edge.synthetic.softwood import render_board
from tests.support.pictured_boards import add_boards

SETTINGS = """format = 1
stage = "shop"  # the mill's own words
recipes = ["recipes/mill.toml", "softwood"]
orders = '{orders}'
{state}
camera = {{ mm_per_px = 0.4, source = "film.avi" }}
belt = {{ source = "speed", speed_mm_s = 1000 }}
pusher = {{ kind = "grbl", port = "/dev/ttyUSB0", kerf_mm = 3, dead_end_mm = 90 }}
"""


def make_node(folder, state=""):
    """Its order list lies outside its folder, and a recipe has a table that it does not name."""
    files = {
        "node/node.toml": SETTINGS.format(orders=folder / "office" / "orders.csv", state=state),
        "node/recipes/mill.toml": 'format = 1\nextends = "base.toml"\n',
        "node/recipes/base.toml": 'format = 1\nextends = "softwood"\n[grades]\nA = 180\n',
        "node/recipes/softwood.net": "the mill's own",
        "node/pusher.json": "{}",
        "node/film.avi": "not for a backup",
        "office/orders.csv": "order,grade,length_mm,quantity\nrails,A,900,4\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    state = Path(load_settings(folder / "node/node.toml").state)
    StateFile(state).close()
    (state / "order-counts.jsonl").write_text('{"format":1}\n')
    return folder / "node/node.toml", state


def add_board(journal, number, bgr=None, recipe=load_recipe("softwood")):  # noqa: B008
    piece = Piece(10, 910 + number % 7, "A", number % 5)
    record = Record(status="ok", board_id=number, length_mm=1000, width_mm=100, pieces=(piece,), delivery="planned")
    journal.add(record, recipe, bgr)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def backup(tmp_path):
    settings, state = make_node(tmp_path)
    with contextlib.closing(Journal(state)) as journal:
        add_board(journal, 1)
    assert main(["backup", str(tmp_path / "node.zip"), "--settings", str(settings)]) == 0
    return tmp_path / "node.zip"


@pytest.mark.slow
def test_a_backup_made_in_mid_run_gives_the_same_report_in_an_empty_folder(tmp_path, capsys):
    settings, state = make_node(tmp_path, f"state = '{tmp_path / 'ssd'}'")
    bgr, begun, done = render_board(1, length_mm=300, width_mm=75).bgr, threading.Event(), threading.Event()

    def run_node():
        with sole_use_of(state), contextlib.closing(Journal(state)) as journal:
            number, last = 0, None
            while number != last:
                add_board(journal, number := number + 1, bgr)
                assert journal.flush(30)
                last = last or (number + 5 if done.is_set() else None)
                if number == 20:
                    begun.set()

    (node := threading.Thread(target=run_node)).start()
    assert begun.wait(60)
    code = main(["backup", str(tmp_path / "node.zip"), "--settings", str(settings)])
    done.set()
    node.join()
    assert code == 0 == main(["restore", str(tmp_path / "node.zip"), "--to", str(tmp_path / "spare")])

    old, new = load_settings(settings), load_settings(tmp_path / "spare/node.toml")
    assert Path(new.state).is_relative_to(tmp_path / "spare") and Path(new.orders).is_relative_to(tmp_path / "spare")
    assert Path(new.orders).read_text() == Path(old.orders).read_text() and Path(new.pusher.calibration).exists()
    assert [recipe.version for recipe in load_recipes(new)] == [recipe.version for recipe in load_recipes(old)]
    assert "the mill's own words" in (tmp_path / "spare/node.toml").read_text()
    assert not (tmp_path / "spare/film.avi").exists() and Path(new.state, "order-counts.jsonl").exists()
    assert json.loads(Path(new.state, "node.json").read_text())["boot"] == 1001

    restored, original = list(read_journal(Path(new.state))), list(read_journal(state))
    assert 20 <= len(restored) < len(original) and restored == original[: len(restored)]
    assert read_picture(Path(new.state), 20) == read_picture(state, 20) is not None
    with contextlib.closing(sqlite3.connect(state / "journal.sqlite")) as db, db:
        db.execute("DELETE FROM boards WHERE number > ?", (len(restored),))  # those that came after the backup
    capsys.readouterr()
    reports = [(main(["report", str(folder)]), capsys.readouterr().out) for folder in (state, new.state)]
    assert reports[0] == reports[1] and "planned" in reports[0][1]


def test_pictures_corrections_and_events_come_back_and_the_restored_journal_takes_more(tmp_path):
    settings, state = make_node(tmp_path)
    stored = add_corrections(add_boards(state, [7, 8], faces=tuple(Face)), 1, [Correction(says="no_defect", defect=3)])
    add_event(state, Event("change", 1.0, {"price": 3}))
    assert main(["backup", str(tmp_path / "node.zip"), "--settings", str(settings)]) == 0
    assert main(["restore", str(tmp_path / "node.zip"), "--to", str(tmp_path / "spare")]) == 0
    spare = add_boards(tmp_path / "spare/node-state", [9])
    assert read_corrections(spare, 1) == stored and read_events(spare, "change") == read_events(state, "change") != []
    assert read_faces(spare, 1) == read_faces(state, 1) != {}
    add_corrections(spare, 3, [Correction(says="rest_right")])
    assert [board.corrected for board in kept_boards(spare)] == [True, False, True]


def test_a_backup_that_is_cut_off_or_damaged_anywhere_is_refused_and_changes_nothing(backup, tmp_path, capsys):
    whole, bad = backup.read_bytes(), tmp_path / "bad.zip"
    flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(2000, len(whole) - 5000, 20_011)]
    for data in [whole[:size] for size in (*range(0, len(whole), 20_011), len(whole) - 1)] + flips:
        bad.write_bytes(data)
        before = tree(tmp_path)
        for folder in "node", "empty":
            assert main(["restore", str(bad), "--to", str(tmp_path / folder), "--overwrite"]) == 2
            assert "cut off or damaged" in capsys.readouterr().err
        assert tree(tmp_path) == before


def test_nothing_is_overwritten_unless_that_is_asked_for_and_then_it_is_kept(backup, tmp_path, capsys):
    folder, words = tmp_path / "node", ["restore", str(backup), "--to", str(tmp_path / "node")]
    (folder / "recipes/base.toml").write_text("newer")
    (folder / "node-state/journal.sqlite-wal").write_text("of the old journal")
    before = tree(tmp_path)
    assert main(words) == 2 == main(["backup", str(backup), "--settings", str(folder / "node.toml")])
    assert capsys.readouterr().err.count("--overwrite") == 2
    with sole_use_of(folder / "node-state"):
        assert main([*words, "--overwrite"]) == 2 and tree(tmp_path) == before
    assert main([*words, "--overwrite"]) == 0
    assert (folder / "recipes/before-restore-1/base.toml").read_text() == "newer"
    assert (folder / "node-state/before-restore-1/journal.sqlite-wal").exists()
    assert len(list(read_journal(folder / "node-state"))) == 1


def test_a_disk_that_fills_during_a_restore_changes_nothing(backup, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = tree(tmp_path)
    monkeypatch.setattr("shutil.copyfileobj", full)
    for folder in "node", "empty":
        assert main(["restore", str(backup), "--to", str(tmp_path / folder), "--overwrite"]) == 2
    assert tree(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("settings/../x", {}, "outside"),
        ("/x", {}, "outside"),
        ("state/a/b", {}, "outside"),
        ("state/x", {"format": 2}, "format 2"),
    ],
)
def test_a_file_that_backup_did_not_write_is_refused_by_its_cause(tmp_path, capsys, name, changes, cause):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        for each in "settings/node.toml", name:
            archive.writestr(each, "format = 1")
        manifest = {"format": 1, "stage": "x", "settings": "node.toml", "files": archive.namelist()}
        archive.writestr("backup.json", json.dumps(manifest | changes))
    assert main(["restore", str(tmp_path / "odd.zip"), "--to", str(tmp_path / "spare")]) == 2
    assert cause in capsys.readouterr().err and len(tree(tmp_path)) == 1
