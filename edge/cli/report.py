"""`sawline report`: sum up a journal, replay it under other rules, or compare it with a grader."""

import argparse
import contextlib
import itertools
import math
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from edge.cli import options
from edge.cutting.sizes import MAX_AMOUNT
from edge.errors import InputError
from edge.files.saving import check_target, replacing
from edge.files.spreadsheet import TableWriter
from edge.journal.store import Entry, read_journal, read_picture
from edge.reports.agreement import Agreement
from edge.reports.pages import write_page
from edge.reports.summary import PIECE_COLUMNS, Figure, as_text, figures, piece_rows
from edge.reports.totals import Totals

if TYPE_CHECKING:
    from edge.reports.replay import Replay

MOST_UNCUT_LISTED = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("journal", type=Path, help="a node's state folder, or its journal.sqlite")
    which = parser.add_argument_group("which boards")
    which.add_argument("--since", type=_moment, default=-math.inf, metavar="TIME", help="as in 2027-01-31T06:00")
    which.add_argument("--until", type=_moment, default=math.inf, metavar="TIME", help="up to, not including")
    which.add_argument("--board", type=int, metavar="ID", help="only the boards with this id")
    out = parser.add_argument_group("what to write")
    out.add_argument("--report", type=Path, metavar="FILE.html", help="a page with plots")
    out.add_argument("--show", type=options.count, default=10, metavar="N", help="boards drawn on it (default: 10)")
    out.add_argument("--csv", type=Path, metavar="FILE.csv", help="the figures")
    out.add_argument("--pieces-csv", type=Path, metavar="FILE.csv", help="a row for each piece")
    out.add_argument("--decimal-comma", action="store_true", help="write CSV with semicolons and decimal commas")
    replay = parser.add_argument_group("replay")
    replay.add_argument("--replay", action="store_true", help="plan each board again under its own recipe")
    replay.add_argument("--recipe", metavar="NAME_OR_FILE", help="plan each board again under this recipe")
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
    totals, replay = Totals(), _replay(args)
    agreement = Agreement(args.grader, args.grader_columns) if args.grader else None
    last: deque[Entry] = deque(maxlen=args.show)
    uncut: deque[Entry] = deque(maxlen=MOST_UNCUT_LISTED)
    with _table(args.pieces_csv, PIECE_COLUMNS, args.decimal_comma) as pieces:
        for entry in _chosen(args):
            totals.add(entry.record)
            last.appendleft(entry)
            if not entry.record.graded or entry.record.outcome in ("dropped", "unconfirmed", "skipped", "spoiled"):
                uncut.appendleft(entry)
            if pieces:
                for row in piece_rows(entry):
                    pieces.write(*row)
            replayed = replay.add(entry) if replay else entry
            if agreement:
                agreement.add(replayed)
        if not totals.records:
            raise InputError(f"{args.journal}: the journal holds no such boards")
        if agreement:
            agreement.settle()
    rows = list(figures(totals, replay, agreement))
    with _table(args.csv, Figure._fields, args.decimal_comma) as table:
        if table:
            for figure in rows:
                table.write(*figure)
    if args.report:
        too_high = agreement.too_high if agreement and not replay else {}
        wrong = list(
            itertools.islice((e for e in _chosen(args) if e.number in too_high), min(args.show, len(too_high)))
        )
        write_page(
            args.report,
            "journal.html",
            **{"title": "Production report", "totals": totals, "replay": replay, "agreement": agreement},
            **{"last": last, "uncut": uncut, "wrong": wrong},
            picture_of=lambda entry: read_picture(args.journal, entry.number),
        )
    print(as_text(rows))
    return 0


def _chosen(args: argparse.Namespace) -> Iterator[Entry]:
    for entry in read_journal(args.journal):
        if args.since <= entry.record.time_s < args.until and args.board in (None, entry.record.board_id):
            yield entry


def _replay(args: argparse.Namespace) -> "Replay | None":
    if not (args.replay or args.recipe or args.price):
        return None
    from edge.recipe import load_recipe  # These load numba, which a plain report need not wait for.
    from edge.reports.replay import Replay

    recipe = load_recipe(args.recipe) if args.recipe else None
    title = f"{recipe.name} ({recipe.version})" if recipe else "each board's own recipe"
    return Replay(
        ", ".join([title, *(f"{grade} at {amount:g}" for grade, amount in args.price)]), recipe, dict(args.price)
    )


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


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2027-01-31 or 2027-01-31T06:00") from None


def _price(text: str) -> tuple[str, float]:
    grade, equals, amount = text.partition("=")
    if not equals or "=" in amount:
        raise argparse.ArgumentTypeError(f"{text!r} is not GRADE=PRICE; give --price once for each grade")
    if (price := 0.0 if re.fullmatch(r"0(\.0*)?", amount) else options.number(amount)) > MAX_AMOUNT:
        raise argparse.ArgumentTypeError(f"{amount} is over the limit of {MAX_AMOUNT}")
    return grade, price
