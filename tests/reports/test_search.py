import os
import time
from datetime import datetime

import pytest

from edge.journal.store import read_journal
from edge.reports.search import Query, entries_matching, figures, find_boards, search_choices
from edge.reports.shifts import WHOLE_DAYS, shift_at
from edge.reports.totals import Totals
from tests.support.browser import HOSTILE
from tests.support.journals import SIX_O_CLOCK, board, write_journal

BATCHES = "", f"{HOSTILE}%_", "1,2"


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """The ids start again half way, and the clock steps back an hour."""
    records = [board(n, board_id=n % 60, batch=BATCHES[n // 40]) for n in range(120)]
    records += [board(1, status="not_seen", passed=False), board(2, delivery="skipped", pieces_cut=1)]
    return write_journal(tmp_path_factory.mktemp("state"), records)


@pytest.mark.parametrize(
    ("query", "test"),
    [
        (Query(), lambda r: True),
        (Query(board_id=2), lambda r: r.board_id == 2),
        (Query(since_s=SIX_O_CLOCK + 60, until_s=SIX_O_CLOCK + 600), lambda r: 60 <= r.time_s - SIX_O_CLOCK < 600),
        (Query(grade="B"), lambda r: "B" in [p.grade for p in r.pieces]),
        (Query(defect="crack"), lambda r: "crack" in [d.kind for d in r.defects]),
        (Query(reason="glare"), lambda r: r.status == "glare"),
        (Query(reason="leftover"), lambda r: "leftover" in r.waste_mm),
        (Query(fate="dropped", batch=BATCHES[1]), lambda r: r.delivery == "dropped" and r.batch == BATCHES[1]),
    ],
)
def test_the_index_finds_and_sums_what_the_records_say(journal, query, test):
    wanted, totals = [entry for entry in read_journal(journal) if test(entry.record)], Totals()
    for entry in wanted:
        totals.add(entry.record)
    assert wanted and list(entries_matching(journal, query)) == wanted
    assert figures(journal, query) == totals.figures()
    pages = [find_boards(journal, query, limit=7)]
    while pages[-1].next_before:
        pages.append(find_boards(journal, query, pages[-1].next_before, limit=7))
    rows = [row for page in pages for row in page.boards]
    assert [row.number for row in rows] == [entry.number for entry in reversed(wanted)]
    assert {page.count for page in pages} == {len(wanted)}
    assert sum(row.value for row in rows) == pytest.approx(totals.all.value)


@pytest.mark.parametrize("query", [Query(batch="%"), Query(batch="1"), Query(grade="' OR 1"), Query(board_id=10**30)])
def test_what_no_board_has_finds_nothing(journal, query):
    assert find_boards(journal, query).count == figures(journal, query).boards == 0
    assert figures(journal, query).yield_percent is None and not list(entries_matching(journal, query))


def test_each_choice_finds_a_board(journal):
    choices = search_choices(journal)
    assert set(choices["batch"]) == set(BATCHES[1:]) and "glare" in choices["reason"]
    assert all(find_boards(journal, Query(**{field: name})).count for field in choices for name in choices[field])


def test_a_night_shift_goes_past_midnight_and_follows_summer_time(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(os.environ, "TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        starts, change_s = ("22:00", "6:00", "14:00"), datetime(2027, 3, 28, 6).timestamp()
        night, morning, day = shift_at(starts, change_s - 1), shift_at(starts, change_s), shift_at(WHOLE_DAYS, change_s)
    time.tzset()
    assert (night.name, night.until_s - night.since_s) == ("2027-03-27 22:00 to 06:00", 7 * 3600)
    assert night.until_s == morning.since_s == change_s and day.name == "2027-03-28"
