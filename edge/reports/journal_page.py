"""The page of `sawline report`. It opens on what was asked: a grader's trial, a replay, one board, or production."""

from collections.abc import Iterator
from pathlib import Path

from edge.journal.store import read_board, read_picture
from edge.record import Record
from edge.reports.agreement import Disagreement
from edge.reports.journal_report import JournalReport
from edge.reports.pages import write_page
from edge.reports.search import Query


def write_journal_page(path: Path, report: JournalReport, graded_journal: Path, query: Query) -> None:
    def too_high() -> Iterator[tuple[Disagreement, Record, bytes | None]]:
        for wrong in report.agreement.too_high[: report.drawn] if report.agreement else ():
            if entry := read_board(graded_journal, wrong.number):  # A running node may have deleted it meanwhile.
                shown = report.replay.again(entry) if report.replay else entry
                yield wrong, shown.record, read_picture(graded_journal, wrong.number)

    values = {"report": report, "query": query, "too_high": too_high(), "read_picture": read_picture}
    write_page(path, "journal.html", title=_title(report, query), **values)


def _title(report: JournalReport, query: Query) -> str:
    if report.agreement:
        return f"{'The replay' if report.replay else 'The node'} against the grader"
    if report.replay:
        return f"Replayed under {report.replay.title}"
    if query.board_id is not None:
        return f"Board {query.board_id}"
    return f"Production of batch {query.batch}" if query.batch else "Production report"
