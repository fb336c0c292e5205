"""One board is one record, with a true status, whatever goes wrong on the line."""

import csv
from collections import Counter

import pytest

from edge.cli import main
from edge.journal.store import read_journal
from edge.simulator.faults import FAULTS
from edge.simulator.line import Layout
from tests.support.lines import run_line

BOARDS = 20
TRUE_STATUSES = {
    "frame_gap": {"frames_lost", "end_not_seen", "camera_fault"},
    "camera_unplugged": {"frames_lost", "end_not_seen", "camera_fault"},
    "long_unplug": {"no_id"},
    "node_restart": {"unfinished", "end_not_seen", "offline", "no_id"},
    "plc_restart": {"flushed", "no_id"},
    "id_missing": {"no_id"},
    "jam": {"board_moved"},
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_report_counters_and_page_count_the_boards_that_passed(fault, tmp_path):
    run = run_line(Layout(), BOARDS, tmp_path, [fault])
    struck = sum(bool(outcome.fault) for outcome in run.outcomes)
    taken_off = struck if fault == "board_removed" else 0
    assert struck >= 5

    assert main(["report", str(tmp_path), "--csv", str(tmp_path / "report.csv")]) == 0
    with (tmp_path / "report.csv").open(encoding="utf-8-sig") as file:
        figures = {(row["table"], row["name"]): row["number"] for row in csv.DictReader(file)}
    assert int(figures["boards", "all"]) == BOARDS - taken_off
    assert int(figures.get(("announced", "never came"), 0)) == taken_off

    statuses = Counter(entry.record.status for entry in read_journal(tmp_path) if entry.record.passed)
    assert statuses.keys() <= {"ok", *TRUE_STATUSES.get(fault, ())}
    if fault != "node_restart":  # Counters start again with the node.
        shown = run.line.nodes[0].node.view.counters
        assert (shown["boards"], shown["ok"]) == (BOARDS - taken_off, statuses["ok"])
        assert shown["never_came"] == taken_off
        assert shown["acknowledged"] + shown["unconfirmed"] + shown["dropped"] == shown["boards"]
