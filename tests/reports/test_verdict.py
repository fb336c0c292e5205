import pytest
from msgspec.structs import replace

from edge.board import Defect, Inspection, Status
from edge.cutting.limits import Limit
from edge.cutting.optimiser import plan
from edge.record import Record
from edge.reports.board_summary import summarise
from edge.reports.output import Output
from edge.reports.verdict import verdict, waste_spans
from tests.support.journals import board, softwood


def with_rot(from_mm, to_mm):
    defects = (
        Defect("live_knot", (10, 100, 15, 105), 20, 1),
        Defect("rot", (20, from_mm, 140, to_mm), 120 * (to_mm - from_mm), 1),
    )
    rules = replace(softwood(), limits={"rot": Limit(measure="width_mm", max=dict.fromkeys("ABCD", 0))})
    return Record.of(Inspection(Status.OK, defects, 4000, 150), rules, plan(defects, 4000, 150, rules))


@pytest.mark.parametrize(("from_mm", "label"), [(200, "No piece"), (3000, "Planned")])
def test_a_limit_that_scraps_or_shortens_a_board_is_named_with_its_defect(from_mm, label):
    record = with_rot(from_mm, 3900)
    said = verdict(record)
    assert said.label == label and "Limit on rot" in said.text and f"rot at {from_mm} mm" in said.text
    assert [span.defects for span in waste_spans(record) if span.cause == "rot"] == [(1,)]


def test_a_record_with_no_places_of_waste_still_names_the_limit():
    old = replace(with_rot(3000, 3900), waste=())
    assert "limit on rot" in verdict(old).text
    assert sum(part.end_mm - part.start_mm for part in (*old.pieces, *waste_spans(old))) == 4000


@pytest.mark.parametrize(
    ("delivery", "label"), [("dropped", "Dropped: not cut"), ("unconfirmed", "Not confirmed"), ("waiting", "Waiting")]
)
def test_cuts_that_were_not_acknowledged_have_no_value(delivery, label):
    row = summarise(1, board(0, delivery=delivery))
    assert board(0).value and (row.verdict, row.value, row.volume_m3, row.pieces) == (label, 0, 0, ())
    assert row.tone != "good"


def test_the_terminal_says_the_same(capsys):
    with Output("") as output:
        for record in board(0, delivery="dropped"), with_rot(200, 3900), board(40, length_mm=4503, width_mm=-0.2):
            output.add(record)
    _, dropped, scrapped, refused, *rest = capsys.readouterr().out.splitlines()
    assert dropped.split()[0:4:3] == ["dropped", "-"] and "Limit on rot" in scrapped
    assert refused.split()[:3] == ["glare", "4503", "-"] and "No length" not in "".join(rest)
