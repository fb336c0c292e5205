"""The page of `sawline report`. It opens on what was asked: a grader's trial, a replay, one board, or production."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from edge.journal.store import read_board, read_picture
from edge.journal.working_pictures import read_face, read_layouts
from edge.record import Record
from edge.reports.agreement import Disagreement
from edge.reports.journal_report import JournalReport
from edge.reports.pages import data_url, write_page
from edge.reports.search import Query
from edge.reports.viewer import Picture, board_view

MOST_AT_WORKING_SCALE = 20  # boards on one page; more would make it too large to send


def write_journal_page(path: Path, report: JournalReport, graded_journal: Path, query: Query) -> None:
    drawn = itertools.count()

    def view_of(journal: Path, number: int, record: Record, replayed: bool = False) -> dict[str, Any]:
        if replayed:  # No saw made these cuts.
            record = replace(record, delivery="", shadow=False, pieces_cut=None, trimmer_cuts_mm=None)
        faces = read_layouts(journal, number) if next(drawn) < MOST_AT_WORKING_SCALE else {}
        stored = ((face, read_face(journal, number, face)) for face in faces)
        pictures = {face: Picture(data_url(each.jpeg), each.layout) for face, each in stored if each}
        return board_view(record, pictures, data_url(read_picture(journal, number)))

    def too_high() -> Iterator[tuple[Disagreement, dict[str, Any]]]:
        for wrong in report.agreement.too_high[: report.drawn] if report.agreement else ():
            if entry := read_board(graded_journal, wrong.number):  # A running node may have deleted it meanwhile.
                shown = report.replay.again(entry, graded_journal) if report.replay else entry
                yield wrong, view_of(graded_journal, wrong.number, shown.record, bool(report.replay))

    values = {"report": report, "query": query, "too_high": too_high(), "view_of": view_of}
    write_page(path, "journal.html", title=_title(report, query), **values)


def _title(report: JournalReport, query: Query) -> str:
    if report.agreement:
        return f"{'The replay' if report.replay else 'The node'} against the grader"
    if report.replay:
        return f"Replayed under {report.replay.title}"
    if query.board_id is not None:
        return f"Board {query.board_id}"
    return f"Production of batch {query.batch}" if query.batch else "Production report"
