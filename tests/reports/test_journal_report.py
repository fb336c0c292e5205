import csv
import html
import re
import shutil

import pytest
from msgspec.structs import replace

from edge.cli import main
from edge.cutting.optimiser import plan
from edge.recipe import load_recipe
from tests.support.browser import browse
from tests.support.journals import board, write_journal


@pytest.fixture
def report(tmp_path):
    """Gives the rows of the figures, and the page's text."""

    def report(*words):
        page, table = tmp_path / "r.html", tmp_path / "r.csv"
        assert main(["report", *map(str, words), "--csv", str(table), "--report", str(page)]) == 0
        with table.open(encoding="utf-8-sig", newline="") as file:
            rows = {(row["table"], row["name"]): row for row in csv.DictReader(file)}
        text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page.read_text().partition("<body>")[2], flags=re.DOTALL)
        return rows, " ".join(html.unescape(text).split())

    return report


@pytest.fixture(scope="module")
def green(tmp_path_factory):
    records = (board(n, every_s=600, batch="Lot_1" if n < 30 else "=lot 2") for n in range(84))
    return write_journal(tmp_path_factory.mktemp("green"), records)


def test_sizes_batches_shifts_and_nodes_each_add_up_to_the_whole(green, tmp_path, report):
    dry = write_journal(tmp_path / "dry", (board(n, source="dry") for n in range(10)))
    rows, page = report(green, dry, "--shifts", "06:00, 14:00")
    counts = {key: int(row["number"]) for key, row in rows.items() if key[0].startswith("boards by")}
    assert {name: count for (_, name), count in counts.items()} == {
        **{"green": 84, "dry": 10, "Lot_1": 30, "'=lot 2": 54, "(no batch)": 10},
        **{"2027-01-31 06:00 to 14:00": 58, "2027-01-31 14:00 to 06:00": 36},
    }
    for table in "sizes", "boards by node", "boards by batch", "boards by shift":
        for column in "volume_m3", "value":
            parts = sum(float(row[column]) for key, row in rows.items() if key[0] == table)
            assert parts == pytest.approx(float(rows["pieces", "all"][column]))
    assert {name.partition(",")[0] for table, name in rows if table == "sizes"} == {"25 x 150 mm", "50 x 100 mm"}
    assert "Cubic metres by size and grade" in page and "counts at each" in page
    assert report(green, dry, "--batch", "Lot_1")[0]["boards", "all"]["number"] == "30"


def test_no_board_is_counted_twice_from_a_copy(green, tmp_path, capsys):
    for again in green / "journal.sqlite", shutil.copytree(green, tmp_path / "copy"):
        assert main(["report", str(green), str(again)]) == 2
        assert "hold the same boards" in capsys.readouterr().err


def test_a_replay_opens_on_the_change_and_lists_boards_whose_value_alone_changes(green, report):
    rows, page = report(green, "--price", "A=141")
    assert int(rows["replayed boards", "changed"]["number"]) > int(
        rows["replayed boards", "cut or graded otherwise"]["number"]
    )
    assert next(iter(rows)) == ("change by the replay", "pieces")
    assert page.index("graded boards change") < page.index("140 per m 141 per m") < page.index("yield")
    listed = page.partition("changes most")[2].partition("The first")[0]
    gains = [float(gain) for gain in re.findall(r" \+([\d.]+)", listed)]
    best = max(p.nominal_length_mm for n in range(40) for p in board(n).pieces if p.grade == "A") / 1000
    assert gains == sorted(gains, reverse=True) and gains[0] >= best and "2027-01-31" in listed and "cuts at" in listed


def test_a_price_applies_to_the_recipes_that_have_its_grade(tmp_path, report):
    blanks = load_recipe("clear-blanks")
    write_journal(tmp_path, map(board, range(10)))
    cuts = plan((), 3000, 150, blanks)
    other = replace(board(0), defects=(), length_mm=3000, pieces=cuts.pieces, recipe_version=blanks.version)
    rows, _ = report(write_journal(tmp_path, [other], blanks), "--price", "A=160")
    assert rows["replayed pieces", "CLEAR"]["value"] == rows["pieces", "CLEAR"]["value"]
    assert float(rows["replayed pieces", "A"]["value"]) > float(rows["pieces", "A"]["value"])


@pytest.mark.parametrize("words", [(), ("--price", "A=150")])
def test_a_graders_trial_opens_on_the_agreement_and_lists_every_board_graded_too_high(green, tmp_path, report, words):
    (tmp_path / "grader.csv").write_text("board_id,grade\n" + "".join(f"{n},reject\n" for n in range(40)))
    _, page = report(green, "--grader", tmp_path / "grader.csv", *words)
    assert page.index("on grade") < page.index("10 of 40 boards that were graded too high") < page.index("value")
    assert len(re.findall(r":00 \d+ reject [A-D]", page)) == 40 and page.count("The grader gave reject") == 10


def test_one_board_opens_on_that_board(green, report, capsys):
    _, page = report(green, "--board", 41)
    assert page.startswith("sawline Board 41") and "yield" not in page
    assert capsys.readouterr().out.startswith("Board 41, green, 2027-01-31 12:50:00: Dropped: not cut.")


@pytest.mark.slow
def test_on_paper_nothing_is_folded_away_or_clipped(green, tmp_path, report):
    report(green, "--price", "A=200", "--shifts", "06:00")
    with browse((tmp_path / "r.html").as_uri()) as page:
        page.set_viewport_size({"width": 700, "height": 1000})
        page.emulate_media(media="print")
        assert page.locator("html, .panel").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
        assert "Glare hides" in page.inner_text("body")
