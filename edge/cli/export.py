"""`sawline export`: a journal's boards as pictures with labels, for LabelMe."""

import argparse
import logging
import math
from pathlib import Path

from tqdm import tqdm

from edge.cli import BAD_INPUT, complain, options
from edge.errors import InputError
from edge.journal.export import export_board
from edge.journal.store import Entry, read_board
from edge.journal.working_pictures import kept_boards
from edge.labels.forms.labelme import CHECKED

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("journal", type=Path, help="a node's state folder, or its journal.sqlite")
    parser.add_argument("folder", type=Path, help="for the pictures and labels; files that are there are not replaced")
    add = parser.add_argument_group("which boards (default: all that have working pictures)").add_argument
    add("--board", type=int, action="extend", nargs="+", default=[], metavar="ID", help="those with these ids")
    add("--since", type=options.moment, default=-math.inf, metavar="TIME", help="as in 2027-01-31T06:00")
    add("--until", type=options.moment, default=math.inf, metavar="TIME", help="up to, not including")
    add("--corrected", action="store_true", help="those that have corrections")
    add("--refused", action="store_true", help="those that were not graded")
    add("--unsure", type=options.count, metavar="N", help="the N graded, uncorrected ones that the node doubted most")


def run(args: argparse.Namespace) -> int:
    entries = _chosen(args)
    if args.folder.exists() and not args.folder.is_dir():
        raise InputError(f"{args.folder}: not a folder")
    args.folder.mkdir(parents=True, exist_ok=True)
    boards = pictures = failed = 0
    for entry in tqdm(entries, unit=" boards", leave=False, disable=None):
        try:
            written = export_board(args.journal, entry, args.folder)
        except InputError as error:
            complain(f"record {entry.number}: {error}")
            failed += 1
        else:
            boards, pictures = boards + bool(written), pictures + len(written)
    print(f"Wrote {pictures} pictures of {boards} boards to {args.folder}.")
    if already := len(entries) - boards - failed:
        print(f"{already} boards were there already, and were left as they are.")
    print(f"Correct them in LabelMe. When all of a picture is right, set its flag `{CHECKED}`.")
    return BAD_INPUT if failed else 0


def _chosen(args: argparse.Namespace) -> list[Entry]:
    """The ids and times narrow the choice. The other options each add boards to it."""
    if not (kept := kept_boards(args.journal)):
        raise InputError(
            f"{args.journal}: the journal has no working pictures; a node keeps them for each new board, "
            "unless `working_pictures` is false in [journal]"
        )
    entries = {
        board: entry
        for board in kept
        if (entry := read_board(args.journal, board.number))
        and args.since <= entry.record.time_s < args.until
        and (not args.board or entry.record.board_id in args.board)
    }
    if absent := sorted(set(args.board) - {entry.record.board_id for entry in entries.values()}):
        log.warning("the journal has no working pictures of board %s", ", ".join(map(str, absent)))
    chosen = set(entries)
    if args.corrected or args.refused or args.unsure:
        others = (board for board in entries if not board.corrected and not board.refused)
        chosen = set(sorted(others, key=lambda board: -board.doubt)[: args.unsure or 0])
        chosen |= {each for each in entries if (args.corrected and each.corrected) or (args.refused and each.refused)}
    if not chosen:
        raise InputError(f"{args.journal}: none of the {len(kept)} boards that have working pictures is such a board")
    return [entries[board] for board in sorted(chosen)]
