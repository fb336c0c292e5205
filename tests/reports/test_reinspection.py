import contextlib
import re
import sqlite3

import pytest
from msgspec.structs import replace

from edge.board import Defect, Face
from edge.cli import main
from edge.journal.store import copy_journal, read_journal
from edge.journal.working_pictures import read_faces
from edge.kinds import KNOTS
from edge.recipe import load_recipe
from edge.reports.reinspection import Reinspector, has_other_detectors
from edge.simulator.line import InputBoard, Line
from edge.synthetic.faces import render_faces
from edge.vision.evidence import PIXEL_MM
from tests.support.four_cameras import LAYOUT
from tests.support.journals import board, write_journal

pytestmark = pytest.mark.slow
NO_KNOTS = f"without = {[f'detect.{kind}' for kind in KNOTS]}\nunchecked = {list(KNOTS)}"


def recipe_with(folder, text):
    (folder / "mill.toml").write_text(f'format = 1\nextends = "clear-blanks"\n{text}')
    return load_recipe(folder / "mill.toml")


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """Three boards that passed a node with four cameras."""
    folder, inputs = tmp_path_factory.mktemp("journal"), []
    for seed in range(3):
        faces = {
            face: each.bgr for face, each in render_faces(seed, length_mm=900, width_mm=70, thickness_mm=32).items()
        }
        inputs.append(InputBoard([faces.pop(Face.TOP)], PIXEL_MM, None, faces))
    with contextlib.closing(Line(LAYOUT, load_recipe("clear-blanks"), folder)) as line:
        assert [outcome.records[0].status for outcome in line.run(inputs)] == ["ok"] * 3
    return folder


def test_all_four_faces_are_stored_and_give_the_same_defects_in_the_same_places(journal):
    again, seen = Reinspector(journal, load_recipe("clear-blanks")), set()
    for entry in read_journal(journal):
        old, new, faces = entry.record, again.record_of(entry), read_faces(journal, entry.number)
        assert list(faces) == list(Face) and new.status == "ok"
        assert (new.length_mm, new.width_mm) == pytest.approx((old.length_mm, old.width_mm), abs=1)
        for defect in (defect for defect in old.defects if defect.confidence > 0.9 and not defect.trace_mm):
            box_of, own = faces[defect.face].layout.box_of, [each for each in new.defects if each.face is defect.face]
            twin = min(own, key=lambda each: sum(abs(a - b) for a, b in zip(each.box_mm, defect.box_mm, strict=True)))
            assert twin.box_mm == pytest.approx(defect.box_mm, abs=6)
            assert box_of(twin) == pytest.approx(box_of(defect), abs=9)
            seen.add(defect.face)
    assert len(seen) >= 3


def test_a_report_inspects_again_only_under_other_detectors_and_names_the_boards(journal, tmp_path, capsys):
    def report(text, *words, of=journal):
        recipe_with(tmp_path, text)
        assert main(["report", str(of), "--recipe", str(tmp_path / "mill.toml"), *map(str, words)]) == 0
        return " ".join(capsys.readouterr().out.split())

    assert "has the detectors that the boards were inspected by" in report("[saw]\nkerf_mm = 7")
    assert "3 boards were inspected again" in report("", "--inspect")
    said = report(NO_KNOTS, "--report", tmp_path / "page.html")
    assert re.search(r"knot before [1-9]", said) and not re.search(r"knot now [1-9]", said)
    assert "found at the time" in (tmp_path / "page.html").read_text("utf-8")
    said = report("coarsest_mm_per_px = [0.2, 0.2]")
    assert "with another grade 3" in said and "refused now 3" in said and "now refused (too coarse)" in said
    assert "2 boards have no working pictures" in report(
        NO_KNOTS, of=write_journal(tmp_path / "old", map(board, (1, 2)))
    )


def test_only_what_an_inspection_depends_on_makes_detectors_differ(journal, tmp_path):
    record = next(read_journal(journal)).record
    assert not has_other_detectors(record, recipe_with(tmp_path, "[saw]\nkerf_mm = 7"))
    for text in NO_KNOTS, "coarsest_mm_per_px = [0.5, 1.0]":
        assert has_other_detectors(record, recipe_with(tmp_path, text))


def test_a_recipe_can_refuse_a_board_or_let_one_in_but_not_one_that_was_partly_seen(journal, tmp_path):
    entry, again = next(read_journal(journal)), Reinspector(journal, load_recipe("clear-blanks"))
    strict = Reinspector(journal, recipe_with(tmp_path, "coarsest_mm_per_px = [0.2, 0.2]"))
    assert strict.record_of(entry).status == "too_coarse"

    def status_after(**fields):
        record = again.record_of(entry._replace(record=replace(entry.record, **fields)))
        return record and record.status

    assert status_after(status="unknown_surface") == "ok"
    assert status_after(status="unknown_surface", views=()) is status_after(status="end_not_seen") is None


def test_what_another_node_saw_stays(journal):
    entry, theirs = next(read_journal(journal)), Defect("rot", (0, 0, 9, 9), 81, 1, face=Face.BOTTOM, nodes_back=1)
    entry = entry._replace(record=replace(entry.record, defects=(theirs,)))
    assert Reinspector(journal, load_recipe("clear-blanks")).record_of(entry).defects[-1] == theirs


def test_a_board_that_lacks_a_face_or_has_a_damaged_one_is_not_inspected(journal, tmp_path, caplog):
    copy_journal(journal, copy := tmp_path / "journal.sqlite")
    with contextlib.closing(sqlite3.connect(copy)) as db, db:
        db.execute("DELETE FROM working_pictures WHERE number = 1 AND face = 'left'")
        db.execute("UPDATE working_pictures SET jpeg = x'ffd8' WHERE number = 2 AND face = 'bottom'")
    again = Reinspector(copy, load_recipe("clear-blanks"))
    assert [bool(again.record_of(entry)) for entry in read_journal(copy)] == [False, False, True]
    assert "bottom face is damaged" in caplog.text
