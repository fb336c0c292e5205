"""`sawline report`: sum up journals, replay them under other rules, or compare one with a grader."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from edge.cli import options
from edge.cutting.sizes import MAX_AMOUNT
from edge.errors import InputError
from edge.files.saving import check_target, replacing
from edge.files.spreadsheet import TableWriter
from edge.reports.agreement import Agreement
from edge.reports.journal_report import JournalReport, read_boards
from edge.reports.search import Query
from edge.reports.shifts import START_PATTERN, WHOLE_DAYS
from edge.reports.summary import PIECE_COLUMNS, Figure, as_text, board_line, change_line, exact, figure_rows, piece_rows

if TYPE_CHECKING:
    from edge.reports.replay import Replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "journals", nargs="+", type=Path, metavar="JOURNAL", help="a node's state folder, or its journal.sqlite"
    )
    which = parser.add_argument_group("which boards")
    which.add_argument("--since", type=options.moment, metavar="TIME", help="as in 2027-01-31T06:00")
    which.add_argument("--until", type=options.moment, metavar="TIME", help="up to, not including")
    which.add_argument("--board", type=int, metavar="ID", help="only the boards with this id")
    which.add_argument("--batch", default="", metavar="NAME", help="only the boards of this batch")
    out = parser.add_argument_group("what to write")
    out.add_argument("--report", type=Path, metavar="FILE.html", help="a page with plots")
    out.add_argument("--show", type=options.count, default=10, metavar="N", help="boards drawn on it (default: 10)")
    out.add_argument(
        "--shifts", type=_shifts, default=WHOLE_DAYS, metavar="TIMES", help="figures for each shift, as in 06:00,14:00"
    )
    out.add_argument("--csv", type=Path, metavar="FILE.csv", help="the figures")
    out.add_argument("--pieces-csv", type=Path, metavar="FILE.csv", help="a row for each piece")
    out.add_argument("--decimal-comma", action="store_true", help="write CSV with semicolons and decimal commas")
    replay = parser.add_argument_group("replay")
    replay.add_argument("--replay", action="store_true", help="plan each board again under its own recipe")
    replay.add_argument(
        "--recipe", metavar="NAME_OR_FILE", help="plan each board again; with other detectors, inspect it again first"
    )
    replay.add_argument("--inspect", action="store_true", help="with --recipe: inspect again under the same detectors")
    replay.add_argument(
        "--price",
        type=_price,
        action="append",
        default=[],
        metavar="GRADE=PRICE",
        help="plan each board again at this price, in the unit of the recipe's grades",
    )
    proof = parser.add_argument_group("against a grader")
    proof.add_argument("--grader", type=Path, metavar="FILE.csv", help="board ids, and the grades that a person gave")
    proof.add_argument(
        "--grader-columns", nargs=2, default=("board_id", "grade"), metavar=("ID", "GRADE"), help="its two headings"
    )


def run(args: argparse.Namespace) -> int:
    _check_targets(args)
    if args.grader and len(args.journals) > 1:
        raise InputError("--grader takes one journal, since each node has its own grade for a board")
    query = Query(board_id=args.board, since_s=args.since, until_s=args.until, batch=args.batch)
    agreement = Agreement(args.grader, args.grader_columns) if args.grader else None
    report = JournalReport(args.show, args.shifts, _replay(args), agreement)
    with _table(args.pieces_csv, PIECE_COLUMNS, args.decimal_comma) as pieces:
        for board in read_boards(args.journals, query):
            report.add(board)
            if pieces:
                for row in piece_rows(board.entry):
                    pieces.write(*row)
        if not report.totals.records:
            raise InputError(f"{', '.join(map(str, args.journals))}: the journal holds no such boards")
        if report.replay:
            report.replay.check_prices()
        if agreement:
            agreement.settle()
    rows = list(figure_rows(report))
    with _table(args.csv, Figure._fields, args.decimal_comma) as table:
        if table:
            for figure in rows:
                table.write(*figure[:-1], exact(figure.volume_m3))
    if args.report:
        from edge.reports.journal_page import write_journal_page  # Only a page needs Jinja and OpenCV.

        write_journal_page(args.report, report, args.journals[0], query)
    if args.board is not None:
        print(*(board_line(board.record) for board in reversed(report.last)), "", sep="\n")
    print(as_text(rows))
    if args.recipe and report.replay:
        print(f"\n{report.replay.inspected.in_words()}")
        if changes := [change for change in report.replay.largest_changes() if change.inspected]:
            print("These change most:", *(change_line(change.old, change.new) for change in changes), sep="\n")
    return 0


def _replay(args: argparse.Namespace) -> "Replay | None":
    if args.inspect and not args.recipe:
        raise InputError("--inspect needs --recipe")
    if not (args.replay or args.recipe or args.price):
        return None
    from edge.recipe import load_recipe  # These load numba, which a plain report need not wait for.
    from edge.reports.replay import Replay

    recipe = load_recipe(args.recipe) if args.recipe else None
    title = f"{recipe.name} ({recipe.version})" if recipe else "each board's own recipe"
    title = ", ".join([title, *(f"{grade} at {amount:g}" for grade, amount in args.price)])
    return Replay(title, recipe, dict(args.price), args.inspect)


def _check_targets(args: argparse.Namespace) -> None:
    if args.report:
        check_target(args.report, ".html", ".htm")
    taken = [args.grader.resolve()] if args.grader else []
    for path in filter(None, (args.csv, args.pieces_csv)):
        check_target(path, ".csv")
        if path.resolve() in taken:
            raise InputError(f"{path}: named twice, and would be overwritten")
        taken.append(path.resolve())


@contextlib.contextmanager
def _table(path: Path | None, columns: tuple[str, ...], decimal_comma: bool) -> Iterator[TableWriter | None]:
    if not path:
        yield None
        return
    with replacing(path, "utf-8-sig") as file:  # Excel takes a file with no byte-order mark for Windows-1252.
        table = TableWriter(file, decimal_comma)
        table.write(*columns)
        yield table


def _shifts(text: str) -> tuple[str, ...]:
    starts = tuple(start.strip() for start in text.split(","))
    if not all(re.match(START_PATTERN, start) for start in starts):
        raise argparse.ArgumentTypeError(f"{text!r} is not the times at which shifts begin, such as 06:00,14:00")
    return starts


def _price(text: str) -> tuple[str, float]:
    grade, equals, amount = text.partition("=")
    if not equals or "=" in amount:
        raise argparse.ArgumentTypeError(f"{text!r} is not GRADE=PRICE; give --price once for each grade")
    if (price := 0.0 if re.fullmatch(r"0(\.0*)?", amount) else options.number(amount)) > MAX_AMOUNT:
        raise argparse.ArgumentTypeError(f"{amount} is over the limit of {MAX_AMOUNT}")
    return grade, price
