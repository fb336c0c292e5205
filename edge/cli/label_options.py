"""The options of the subcommands that read labelled folders."""

import argparse

from edge.labels.folders import FORMS, read_labelled
from edge.labels.labelled import LabelledPicture


def add_label_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        action="append",
        default=[],
        help="what the labels mean: 1=rot,2=crack for numbers, dry_knot=dead_knot to rename, or vsb for that set's",
    )
    parser.add_argument("--labels", choices=FORMS, help="the form to read, where pictures have labels in several")


def labelled_pictures(args: argparse.Namespace) -> list[LabelledPicture]:
    return [picture for folder in args.folders for picture in read_labelled(folder, ",".join(args.names), args.labels)]
