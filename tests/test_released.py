"""What users stored with a release opens whole. `shared/released/README.md` says what each file must still do."""

import contextlib
import csv
import json
import shutil
import tomllib

import cv2
import msgspec
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.images import read_image
from edge.journal import index
from edge.journal.corrections import corrected_boards
from edge.journal.disk import Store
from edge.journal.events import read_events
from edge.journal.schema import decode_record, format_of
from edge.journal.store import reading
from edge.journal.working_pictures import kept_boards
from edge.node.settings import load_settings
from edge.reports.search import Query, find_boards
from edge.scan.optics.calibration import load_calibration
from edge.scan.optics.correction import CalibratedOptics
from edge.synthetic.softwood import render_board
from tests.support.nodes import Plc, started, write_settings
from tests.support.ptys import Pty

NEAR_EDGE_PX = 25  # 10 mm. A better outline may move a defect that lies closer to the board's edge or end.


@pytest.fixture
def released(shared, tmp_path):
    copy = shutil.copytree(shared / "released" / "9818110", tmp_path / "released", copy_function=shutil.copyfile)
    for folder in (copy, *copy.glob("*/")):
        folder.chmod(0o755)
    return copy


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_reported_as_before(released):
    pieces, page = released / "pieces-now.csv", released / "report.html"
    words = ["report", released / "state", "--pieces-csv", pieces, "--report", page, "--show", 99]
    assert main(list(map(str, words))) == 0
    before, now = rows_of(released / "pieces.csv"), rows_of(pieces)
    assert list(now[0])[: len(before[0])] == list(before[0])
    # The time is shown in the reader's zone, which can change all but its seconds.
    for row in before + now:
        row["time"] = row["time"][-2:]
    assert [{key: row[key] for key in before[0]} for row in now if row["grade"]] == [r for r in before if r["grade"]]
    assert page.read_text("utf-8").count("data:image/jpeg") >= 13  # One of the 14 boards was not seen.


def test_a_handed_over_defect_of_the_first_release_lies_on_the_bottom():
    defect = '{"kind":"crack","box_mm":[0,0,1,9],"area_mm2":9,"confidence":1%s}'
    handed_over = defect % ',"face":1'
    record = decode_record(f'{{"status":"ok","defects":[{defect % ""},{handed_over}]}}'.encode())
    assert [(each.face, each.nodes_back) for each in record.defects] == [("top", 0), ("bottom", 1)]


def test_the_journal_opens_in_a_report(released):
    assert_reported_as_before(released)


def test_reading_changes_nothing_and_the_migration_changes_no_row(released):
    def rows():
        with reading(state) as db:
            return [db.execute(f"SELECT * FROM {table}").fetchall() for table in ("boards", "pictures", "recipes")]

    state = released / "state"
    stored, before = (state / "journal.sqlite").read_bytes(), rows()
    assert kept_boards(state) == corrected_boards(state) == read_events(state, "alarm") == []
    assert main(["export", str(state), str(released / "exported")]) == 2
    assert (state / "journal.sqlite").read_bytes() == stored
    Store(state, 2000).close()
    assert rows() == before and find_boards(state, Query()).count == 14


def test_a_migration_that_is_cut_off_leaves_the_journal_as_it_was(released, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(index, "index_board", lambda db, number, record: 1 / (number - 9))
        Store(released / "state", 2000)
    with reading(released / "state") as db:
        assert format_of(db) == 1 and not db.execute("SELECT * FROM sqlite_master WHERE name = 'kept'").fetchall()
    assert_reported_as_before(released)


def test_a_node_goes_on_from_the_state_and_keeps_its_boards(released):
    board = render_board(2, length_mm=300, width_mm=100)
    tables = f'state = "state"\ncontroller = {{ port = "{released}/port" }}'
    settings = write_settings(released, board.bgr, board.mm_per_px, tables)
    with contextlib.closing(Pty(released / "port")) as pty, started("run", settings) as node:
        assert Plc(pty).go_online() == 2  # The stored count of boots is 1.
        node.kill()
    assert not list(released.glob("state/damaged*"))
    assert_reported_as_before(released)


def test_the_taught_recipe_finds_what_it_found(released, shared):
    inspector = Inspector(0.41, recipe=released / "spruce" / "spruce.toml", travel="right")
    listed = inner = found_in_all = 0
    for line in (released / "spruce-found.jsonl").read_text().splitlines():
        before = json.loads(line)
        found = inspector.inspect(read_image(shared / "data" / "oulu" / before["source"]))
        now = [{"kind": defect.kind, "box_px": list(defect.box_px)} for defect in found.defects]
        for defect in before["defects"]:
            if (np.subtract(defect["box_px"], found.board_px) * (1, 1, -1, -1)).min() >= NEAR_EDGE_PX:
                assert defect in now, before["source"]
                inner += 1
        listed, found_in_all = listed + len(before["defects"]), found_in_all + len(now)
    assert inner > listed / 3 and found_in_all == pytest.approx(listed, rel=0.2)


def test_the_calibration_corrects_a_frame_as_it_did(released):
    optics = CalibratedOptics(load_calibration(released / "calibration.json"))
    frame = np.full((544, 728, 3), 100, np.uint8)
    for x, y in ((40, 60), (364, 272), (600, 480)):
        frame[y - 4 : y + 4, x - 4 : x + 4] = 0
    assert (optics.height(frame, 25), optics.mm_per_px) == (512, (0.38001, 0.38001))
    corrected = optics.rows(frame, -256, 256, 25)
    dots = cv2.connectedComponentsWithStats((corrected[..., 1] < 50).view(np.uint8))[3][1:]
    assert dots == pytest.approx(np.array([(58.0, 55.5), (363.6, 255.4), (586.0, 451.5)]), abs=0.2)
    assert corrected[[5, -5, 200], [5, 600, 364]].tolist() == [[100, 100, 100]] * 3


@pytest.mark.parametrize("stage", ["green", "dry", "final"])
def test_the_settings_pass_the_check_and_mean_what_they_meant(released, stage):
    path = released / f"{stage}.toml"
    assert main(["run", str(path), "--check"]) == 0
    written, loaded = tomllib.loads(path.read_text()), json.loads(msgspec.json.encode(load_settings(path)))
    del written["format"]
    # The defaults that these files rely on, and which decide where a board is cut.
    written = {"zero": "leading", "hand_over": "none", "view": "face", "match_mm": 100} | written
    written["camera"] = {"travel": "down"} | written["camera"]
    written["controller"] = {"protocol": "ascii", "address": 1} | written["controller"]
    for key, value in written.items():
        assert ({name: loaded[key][name] for name in value} if isinstance(value, dict) else loaded[key]) == value
