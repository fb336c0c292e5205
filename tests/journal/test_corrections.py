import contextlib
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from edge.board import Face
from edge.cli import main
from edge.errors import InputError
from edge.journal.corrections import (
    Correction,
    add_corrections,
    corrected_boards,
    read_corrections,
    remove_corrections,
)
from edge.journal.labels import read_corrected
from edge.journal.store import read_journal, reading
from edge.journal.writer import Journal
from edge.labels.folders import read_labelled
from edge.labels.labelled import CLEAR, UNKNOWN
from tests.support.pictured_boards import KNOT, add_board, add_boards

NOT_A_CRACK, NOT_RESIN = Correction(says="no_defect", defect=1), Correction(says="no_defect", defect=2)
DEAD = Correction(says="kind", defect=0, kind="dead_knot")
MISSED = Correction(says="missed", kind="rot", box_px=(60.2, 180, 20, 140))
REST = Correction(says="rest_right")
# Rows and columns: the knot, the crack on it, the crack beyond it, the resin, the missed rot, plain wood.
PLACES = (30, 30), (50, 52), (80, 52), (140, 110), (160, 40), (100, 130)


@pytest.fixture
def journal(tmp_path):
    return add_boards(tmp_path / "state", [4711, 4712], faces=(Face.TOP, Face.BOTTOM))


def said(picture):
    labelled = picture.read().at_working_scale(picture.mm_per_px)
    assert labelled.all_kinds and not labelled.gridded and labelled.mask.shape == (200, 160)
    return " ".join(({CLEAR: "clear", UNKNOWN: "?"} | labelled.legend)[labelled.mask[place]] for place in PLACES)


def export(journal, *words):
    folder = journal.with_name("exported")
    return main(["export", str(journal), str(folder), *words]), folder


@pytest.mark.parametrize(
    ("corrections", "expected"),
    [
        ([NOT_RESIN], "? ? ? clear ? ?"),
        ([MISSED], "? ? ? ? rot ?"),
        ([REST], "sound_knot crack crack resin clear clear"),
        ([REST, NOT_A_CRACK, DEAD, MISSED], "dead_knot dead_knot clear resin rot clear"),
        ([NOT_RESIN, Correction(says="kind", defect=2, kind="pith")], "? ? ? pith ? ?"),
    ],
)
def test_only_confirmed_wood_is_clear_in_the_journal_and_in_its_export(journal, corrections, expected):
    add_corrections(journal, 1, corrections)
    (picture,) = read_corrected(journal)  # neither the bottom nor the other board
    code, folder = export(journal)
    (exported,) = read_labelled(folder)
    assert (code, said(picture), said(exported)) == (0, expected, expected)
    assert picture.board == exported.board == "000001-id4711"


def test_a_false_crack_does_not_make_the_knot_under_it_clear(journal):
    add_corrections(journal, 1, [NOT_A_CRACK, MISSED])
    assert said(read_corrected(journal)[0]) == "? ? clear ? rot ?"
    assert said(read_labelled(export(journal)[1])[0]) == "? ? ? ? rot ?"


def test_a_correction_is_on_its_defects_face_and_can_be_undone_and_made_again(journal):
    first, second = add_corrections(journal, 2, [Correction(says="no_defect", defect=3), MISSED])
    assert (first.face, first.box_px, second.box_px) == ("bottom", (20, 20, 60, 60), (20, 140, 60, 180))
    assert [picture.path.name for picture in read_corrected(journal)] == ["000002-id4712_top", "000002-id4712_bottom"]
    assert remove_corrections(journal, 1, [first.id]) == []
    assert remove_corrections(journal, 2, [first.id, second.id]) == [first, second]
    with pytest.raises(InputError, match="no board has been corrected"):
        read_corrected(journal)
    again = add_corrections(journal, 2, [first])
    assert read_corrections(journal, 2) == again and again[0].box_px == first.box_px and again[0].id > second.id


@pytest.mark.parametrize(
    ("number", "wrong", "cause"),
    [
        (3, REST, "does not hold this board"),
        (10**30, REST, "does not hold this board"),
        (1, Correction(says="no_defect", defect=-1), "no defect -1"),
        (1, Correction(says="no_defect"), "no defect None"),
        (1, Correction(says="no_defect", defect=4), "the node that found it"),
        (1, Correction(says="kind", defect=0, kind="<b>"), "needs a name"),
        (1, Correction(says="rest_right", face=Face.LEFT), "left face"),
        (1, Correction(says="missed", kind="rot"), "needs a box"),
        (1, Correction(says="missed", kind="rot", box_px=(170, 0, 190, 9)), "needs a box"),
        (1, Correction(says="missed", kind="rot", box_px=(0, 0, math.inf, 9)), "needs a box"),
    ],
)
def test_a_wrong_correction_is_refused_with_all_that_came_with_it(journal, number, wrong, cause):
    with pytest.raises(InputError, match=cause):
        add_corrections(journal, number, [DEAD, wrong])
    assert corrected_boards(journal) == []


CORRECTOR = """
import sys
from pathlib import Path
from edge.journal.corrections import *
for number in map(int, sys.stdin):
    stored = add_corrections(Path(sys.argv[1]), number, [Correction(says="rest_right")] * 2)
    remove_corrections(Path(sys.argv[1]), number, [stored[0].id])
    print(flush=True)
"""


def test_another_process_corrects_while_the_node_writes_and_reads_and_nothing_is_lost(tmp_path):
    command, pipe = [sys.executable, "-c", CORRECTOR, tmp_path], subprocess.PIPE
    with (
        contextlib.closing(Journal(tmp_path)) as journal,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=Path(__file__).parents[2]) as page,
    ):
        for number in range(1, 40, 2):
            add_board(journal, number)
            assert len(journal.latest()) == number  # Reading here must not drop the writer's locks.
            print(number, file=page.stdin, flush=True)
            add_board(journal, number + 1)
            assert page.stdout.readline() and (tmp_path / "journal.sqlite-wal").exists()
        page.stdin.close()
    assert (page.returncode, journal.fault, len(list(read_journal(tmp_path)))) == (0, "", 40)
    assert [len(read_corrections(tmp_path, number)) for number in range(1, 41)] == [1, 0] * 20
    with reading(tmp_path) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_an_export_teaches_nothing_until_a_person_has_worked_on_it_and_is_never_replaced(journal):
    _, folder = export(journal, "--board", "4712")
    with pytest.raises(InputError, match="checked"):
        read_labelled(folder)
    path = folder / "000002-id4712_top.json"
    fields = json.loads(path.read_text())
    assert (fields["imageWidth"], fields["imageHeight"], fields["flags"]) == (160, 499, {"checked": False})
    fields["shapes"][2]["label"] = "pith"
    path.write_text(json.dumps(fields))
    assert said(read_labelled(folder)[0]) == "? ? ? pith ? ?"
    path.write_text(json.dumps(fields | {"flags": {"checked": True}}))
    assert export(journal)[0] == 0 and len(list(folder.iterdir())) == 8
    assert said(read_labelled(folder)[0]) == "sound_knot crack crack pith clear clear"


def test_export_chooses_boards(tmp_path, capsys):
    with contextlib.closing(Journal(state := tmp_path / "state")) as journal:
        for board_id, confidence in enumerate((0.9, 0.7, 0.99, 0.6), 1):
            add_board(journal, board_id, defects=(replace(KNOT, confidence=confidence),), time_s=1e9 * board_id)
        add_board(journal, 5, status="glare")
    add_corrections(state, 4, [REST])
    for turn, (words, ids) in enumerate(
        [("--unsure 1", "2"), ("--corrected --refused", "45"), ("--since 2030-01-01 --unsure 9", "23")]
    ):
        assert main(["export", str(state), str(tmp_path / str(turn)), *words.split()]) == 0
        assert "".join(path.stem[5] for path in sorted((tmp_path / str(turn)).glob("*.json"))) == ids
    assert export(state, "--board", "6")[0] == 2 and "none of the 5 boards" in capsys.readouterr().err
    assert not (tmp_path / "exported").exists()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("export node out", "no such journal; there is one in node/state"),
        ("report node.zip", "sawline restore node.zip --to"),
        ("report node/state --recipe node", "name the recipe in it, node/node.toml"),
        ("teach journal.sqlite --out out", "no such journal"),
        ("teach node/state --out out", "cuts by the recipe mill; name its file with --recipe"),
    ],
)
def test_ordinary_mistakes_on_a_laptop_are_told_what_to_do(tmp_path, monkeypatch, capsys, words, advice):
    monkeypatch.chdir(tmp_path)
    add_corrections(add_boards(Path("node/state"), [1], recipe="mill"), 1, [REST])
    Path("node.zip").touch()
    Path("node/node.toml").touch()
    assert main(words.split()) == 2 and advice in capsys.readouterr().err.replace("\\", "/")
    assert not Path("out").exists()
