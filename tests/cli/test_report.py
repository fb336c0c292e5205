import contextlib
import csv
import html
from datetime import datetime

import numpy as np
import pytest

from edge.board import Inspection, Status
from edge.cli import main
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.journal.store import read_journal
from edge.journal.writer import Journal
from edge.recipe import load_recipe
from edge.record import Record
from tests.support.browser import HOSTILE, open_page
from tests.support.defects import random_defects

BOARDS, REFUSED, DROPPED = 60, (5, 25), (7,)
SIX_O_CLOCK = datetime(2027, 1, 31, 6).timestamp()


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """A board a minute, on both saws, under a recipe file that is then deleted."""
    folder, rng = tmp_path_factory.mktemp("state å #1"), np.random.default_rng(0)
    (path := folder / f"{HOSTILE}.toml").write_text('format = 1\nextends = "softwood"\ngrades.B = 110')
    crosscut = load_recipe(path)
    path.unlink()
    with contextlib.closing(Journal(folder)) as journal:
        for i in range(BOARDS):
            recipe, length_mm = crosscut.with_saw("multisaw") if i % 2 else crosscut, rng.uniform(3000, 5400)
            defects = tuple(random_defects(rng, length_mm, rng.integers(25)))
            found = Inspection(
                Status.GLARE if i in REFUSED else Status.OK, defects, length_mm, 150, looked_for=(*recipe.detect,)
            )
            cuts = Plan() if i in REFUSED else plan(defects, length_mm, 150, recipe, i > 30)
            line = {"board_id": 1000 + i, "time_s": SIX_O_CLOCK + 60 * i, "fence_at_trailing_end": i > 30}
            delivery = "dropped" if i in DROPPED else "acknowledged"
            record = Record.of(found, recipe, cuts, source=HOSTILE, delivery=delivery, **line)
            journal.add(record, recipe, np.full((400, 20, 3), (110, 160, 200), np.uint8))
    return folder


@pytest.fixture
def report(journal, tmp_path):
    def report(*words):
        assert main(["report", str(journal), "--csv", str(tmp_path / "out.csv"), *map(str, words)]) == 0
        return {(row["table"], row["name"], row["length_mm"]): row for row in rows_of(tmp_path / "out.csv")}

    return report


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def number(figures, table, name):
    return int(figures[table, name, ""]["number"])


def graders_rows(journal):
    """The node's own grades, but the grader marks three A boards down and one lower board up."""
    records = [entry.record for entry in read_journal(journal) if entry.record.pieces]
    grades = {r.board_id: max(r.pieces, key=lambda p: (p.end_mm - p.start_mm, p.value)).grade for r in records}
    best, other = ([i for i, grade in grades.items() if (grade == "A") is top] for top in (True, False))
    return grades | dict.fromkeys(best[:2], "B") | {best[2]: "reject", other[0]: "A", 1005: "C", 9999: "A"}


def test_the_figures_add_up_to_the_boards_that_were_cut(journal, report):
    figures = report()
    cut = [e.record for e in read_journal(journal) if e.record.board_id - 1000 not in REFUSED + DROPPED]
    assert [number(figures, "boards", name) for name in ("all", "refused", "dropped")] == [BOARDS, 2, 1]
    assert float(figures["pieces", "all", ""]["value"]) == pytest.approx(sum(r.value for r in cut))
    metres = sum(float(row["metres"]) for (table, *_), row in figures.items() if table in ("lengths", "trim loss"))
    assert metres == pytest.approx(sum(round(r.length_mm) for r in cut) / 1000)
    assert number(report("--since=2027-01-31 06:10", "--until=2027-01-31T06:30"), "boards", "all") == 20
    assert number(report("--board=1003"), "boards", "all") == 1


def test_a_replay_under_its_own_recipe_reproduces_the_cuts(report):
    figures = report("--replay")
    assert (number(figures, "replayed boards", "all"), number(figures, "replayed boards", "changed")) == (BOARDS - 2, 0)
    assert figures["replayed pieces", "all", ""]["value"] == figures["pieces", "all", ""]["value"]


def test_a_replay_shows_what_a_price_or_a_recipe_would_change(report, tmp_path):
    figures = report("--price=A=400")
    assert number(figures, "replayed boards", "changed") > 0
    assert float(figures["replayed pieces", "A", ""]["metres"]) > float(figures["pieces", "A", ""]["metres"])
    recipe = tmp_path / "bark.toml"
    recipe.write_text(
        'format = 1\nextends = "clear-blanks"\nunchecked = ["bark"]\n'
        'limits.bark = {measure = "width_mm", max.CLEAR = 0}'
    )
    figures = report("--recipe", recipe)
    assert number(figures, "replayed pieces", "CLEAR") > number(figures, "pieces", "all")
    assert number(figures, "replayed boards never searched for", "bark") == BOARDS - 2


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        ("board_id,grade\n", "{},{}\n", ()),
        ("\ufeffSortering vecka 4;;\r\n;;\r\nBoard ID;Längd;Grade\r\n", "{};4,8;{}\r\n;;\r\n", ()),
        ("sep=;\nGüte;Brett-Nr\n", '"{1}"; {0},00\n', ("--grader-columns", "Brett-Nr", "Güte")),
        ("grade\tboard id\r", "{1} \t{0:06}\r", ()),
    ],
)
def test_agreement_with_a_grader_however_the_file_was_saved(journal, report, tmp_path, head, row, options):
    rows = "".join(row.format(board, grade.lower()) for board, grade in graders_rows(journal).items())
    (tmp_path / "grader.csv").write_bytes((head + rows).encode())
    figures = report("--grader", tmp_path / "grader.csv", *options)
    assert [number(figures, "against the grader", name) for name in ("graded too high", "graded too low")] == [3, 1]
    assert (number(figures, "against the grader", "on grade"), number(figures, "grader / node", "B / A")) == (54, 2)
    assert [number(figures, "not compared", name) for name in ("refused by the node", "not in the journal")] == [1, 1]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("nr;klass\n1000;A", [], "grader.csv: it needs a header row with board_id, grade"),
        ("board_id;grade\n1.000;A", [], "line 2: the board id '1.000' is not a plain whole number"),
        ("board_id,grade\n1000,V", [], "line 2: the grade 'V' is not one of A, B, C, D, reject"),
        ("board_id,grade\n1000,A\n1000,B", [], "line 3: board 1000 has another grade"),
        ("board_id,grade\n1,A", [], "no board can be compared (1 not in the journal)"),
        ("board_id,grade\n1000,A", ["--csv=grader.csv"], "would be overwritten"),
        ("board_id,grade\n1000,A", ["--price=E=1"], "there is no grade 'E'"),
        ("board_id,grade\n1000,A", ["--since=2030-01-01"], "holds no such boards"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(journal, tmp_path, capsys, monkeypatch, text, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grader.csv").write_text(text)
    assert main(["report", str(journal), "--grader=grader.csv", "--pieces-csv=pieces.csv", *words]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_an_id_that_was_used_twice_is_not_guessed_at(journal, tmp_path, capsys):
    entries = list(read_journal(journal))[:2]
    with contextlib.closing(Journal(tmp_path)) as twice:
        for entry in *entries, entries[0]:
            twice.add(entry.record, entry.rules)
    (tmp_path / "grader.csv").write_text("board_id,grade\n1000,A")
    assert main(["report", str(tmp_path), "--grader", str(tmp_path / "grader.csv")]) == 2
    assert "1 id used more than once" in capsys.readouterr().err


def test_names_stay_text_in_the_page_and_the_spreadsheet(journal, tmp_path):
    rows = "".join(f"{board},{grade}\n" for board, grade in graders_rows(journal).items())
    (tmp_path / "grader.csv").write_text("board_id,grade\n" + rows)
    words = ["--grader", tmp_path / "grader.csv", "--report", tmp_path / "r.html", "--pieces-csv", tmp_path / "p.csv"]
    assert main(["report", str(journal), *map(str, words), "--decimal-comma", "--price=A=150"]) == 0
    shown = open_page((tmp_path / "r.html").as_uri())
    expected = html.escape(HOSTILE, quote=False), "By length", "Replayed under", "too high", "Glare hides"
    assert all(words in shown for words in expected) and shown.count("<board-viewer") >= 10
    row = rows_of(tmp_path / "p.csv", delimiter=";")[0]
    assert row["source"] == row["recipe"] == f"'{HOSTILE}" and "," in row["length_mm"]
