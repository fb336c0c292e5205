"""The options of the subcommands that read labelled folders and journals."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from edge.board import Scale, Travel
from edge.cli import options
from edge.images import read_image
from edge.journal.corrections import corrected_boards
from edge.journal.labels import read_corrected
from edge.journal.store import is_journal
from edge.labels.folders import FORMS, read_folder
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


def labelled_pictures(args: argparse.Namespace) -> tuple[list[LabelledPicture], list[Unchecked]]:
    """They come with the folders' other pictures."""
    names, pictures, others = ",".join(args.names), [], []
    for path in args.folders:
        if is_journal(path):
            pictures += read_corrected(path, names)
            continue
        labelled, rest = read_folder(path, names, args.labels)
        pictures += labelled
        # A folder's other pictures were taken as its labelled ones were.
        spread = rest[:: len(rest) // MOST_LOOKED_AT + 1]
        others += [Unchecked(str(each), partial(_read, args, replace(labelled[0], path=each))) for each in spread]
    if not all(picture.mm_per_px for picture in pictures):
        options.require_scale(args)
    return pictures, others


def _read(args: argparse.Namespace, picture: LabelledPicture) -> tuple[np.ndarray, Scale, Travel]:
    bgr = read_image(picture.path)
    return bgr, *placing(args, picture, bgr)


def only_uncorrected_journals(args: argparse.Namespace) -> bool:
    return all(is_journal(path) and not corrected_boards(path) for path in args.folders)


def placing(args: argparse.Namespace, picture: LabelledPicture, bgr: np.ndarray) -> tuple[Scale, Travel]:
    return (
        (picture.mm_per_px, "down") if picture.mm_per_px else (options.scale_of(args, bgr, picture.path), args.travel)
    )


def print_suggestions(args: argparse.Namespace, recipe: Recipe, others: Sequence[Unchecked] = ()) -> None:
    """Among `others`, and the boards of the journals."""
    journals = (each for path in args.folders if is_journal(path) for each in unchecked_in_journal(path))
    if args.suggest and (chosen := suggest([*others, *journals], recipe, args.suggest)):
        print("\nmost worth checking next:", *(f"  {name}: unsure of {kind}" for name, kind in chosen), sep="\n")
