"""The options of the subcommands that read labelled folders and journals."""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge.board import Scale, Travel
from edge.cli import options
from edge.images import read_image
from edge.journal.corrections import corrected_boards
from edge.journal.labels import read_corrected
from edge.journal.store import is_journal
from edge.labels.contents import Contents
from edge.labels.folders import FORMS, read_labelled
from edge.labels.labelled import LabelledPicture
from edge.recipe import Recipe
from edge.teach.suggest import MOST_LOOKED_AT, Unchecked, suggest, unchecked_in_journal


def whole_number(text: str) -> int:
    return 0 if text == "0" else options.count(text)


def add_label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="a node's journal; or pictures with masks, LabelMe, COCO, VOC, YOLO or CSV labels; or patches",
    )
    add(
        "--names",
        action="append",
        default=[],
        help="what the labels mean: 1=rot,2=crack for numbers, dry_knot=dead_knot to rename, or vsb for that set's",
    )
    add("--labels", choices=FORMS, help="the form to read, where pictures have labels in several")
    add("--suggest", type=whole_number, default=5, metavar="N", help="name N unchecked boards to check (default: 5)")


def labelled_pictures(args: argparse.Namespace) -> list[LabelledPicture]:
    names, pictures = ",".join(args.names), []
    for path in args.folders:
        pictures += read_corrected(path, names) if is_journal(path) else read_labelled(path, names, args.labels)
    if not all(picture.mm_per_px for picture in pictures):
        options.require_scale(args)
    return pictures


def only_uncorrected_journals(args: argparse.Namespace) -> bool:
    return all(is_journal(path) and not corrected_boards(path) for path in args.folders)


def placing(args: argparse.Namespace, picture: LabelledPicture, bgr: np.ndarray) -> tuple[Scale, Travel]:
    return (
        (picture.mm_per_px, "down") if picture.mm_per_px else (options.scale_of(args, bgr, picture.path), args.travel)
    )


def print_suggestions(args: argparse.Namespace, recipe: Recipe, labelled: Sequence[LabelledPicture]) -> None:
    if args.suggest and (chosen := suggest(list(_unchecked(args, labelled)), recipe, args.suggest)):
        print("\nmost worth checking next:", *(f"  {name}: unsure of {kind}" for name, kind in chosen), sep="\n")


def _unchecked(args: argparse.Namespace, labelled: Sequence[LabelledPicture]) -> Iterator[Unchecked]:
    # Where the labels state the scale, the folder's other pictures have that scale too.
    stated = next((picture.mm_per_px for picture in labelled if picture.mm_per_px), None)

    def read(path: Path) -> tuple[np.ndarray, Scale, Travel]:
        bgr = read_image(path)
        if stated and not (args.mm_per_px or args.board_width_mm):
            return bgr, stated, "down"
        return bgr, options.scale_of(args, bgr, path), args.travel

    for folder in args.folders:
        if is_journal(folder):
            yield from unchecked_in_journal(folder)
        else:
            paths = sorted({*Contents(folder).pictures} - {picture.path for picture in labelled})
            yield from (
                Unchecked(str(path), partial(read, path)) for path in paths[:: len(paths) // MOST_LOOKED_AT + 1]
            )
