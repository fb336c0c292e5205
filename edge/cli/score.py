"""`sawline score`: what a recipe finds, misses and invents on labelled pictures."""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path
from typing import Any

from tqdm import tqdm

from edge.board import Status, Travel
from edge.cli import BAD_INPUT, complain, options
from edge.cli.label_options import (
    add_label_options,
    labelled_pictures,
    only_uncorrected_journals,
    placing,
    print_suggestions,
)
from edge.errors import InputError
from edge.files.saving import check_target
from edge.labels.labelled import LabelledPicture
from edge.labels.scoring import score_picture, score_table
from edge.recipe import load_recipe
from edge.reports.mistakes import Mistakes, write_score_page
from edge.vision.batch import Inspectors, in_order

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_label_options(parser)
    options.add_picture_options(parser)
    options.add_threads_option(parser)
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page of the misses and false alarms")
    parser.add_argument("--json", action="store_true", help="print one JSON object a kind, and nothing else")


def run(args: argparse.Namespace) -> int:
    if args.report:
        check_target(args.report, ".html", ".htm")
    recipe = load_recipe(args.recipe)
    travels: set[Travel] = {args.travel, "down"}  # A journal's pictures travel down.
    inspectors = {travel: Inspectors(recipe, travel, args.mm_per_px) for travel in travels}
    if only_uncorrected_journals(args) and args.suggest and not (args.json or args.report):
        print("no board has been corrected yet, so there is nothing to score")
        print_suggestions(args, recipe)
        return 0
    pictures, others = labelled_pictures(args)

    def work(picture: LabelledPicture) -> tuple[Status, tuple[Any, ...]]:
        labelled = picture.read()
        (scale, travel), labels = placing(args, picture, labelled.bgr), labelled.layers()
        found = inspectors[travel].inspect(labelled.bgr, scale, picture.path)
        tallies = score_picture(found.defects, labels, scale, [*recipe.detect, *labels], travel, labelled.gridded)
        return found.status, (picture.path, labelled.bgr, scale, tallies, travel, found.defects, labels)

    mistakes, statuses = Mistakes(), Counter[Status]()
    results = in_order(work, pictures, args.threads)
    for result in tqdm(results, total=len(pictures), unit=" pictures", leave=False, disable=None):
        if isinstance(result, InputError):
            complain(result)
        else:
            statuses[result[0]] += 1
            mistakes.add(*result[1])
    if doubts := ", ".join(f"{count} {status}" for status, count in statuses.items() if status is not Status.OK):
        log.warning("scored like the rest, though a node would refuse them: %s", doubts)
    if args.json:
        for kind, tally in mistakes.totals.items():
            counts = {"labelled": tally.labelled, "found": tally.found, "false": tally.false}
            print(json.dumps({"kind": kind, **counts, "f1": round(tally.f1, 4) if tally.labelled else None}))
    else:
        print(score_table(mistakes.totals))
        print_suggestions(args, recipe, others)
    if args.report:
        write_score_page(args.report, {f"{recipe.name} ({recipe.version})": mistakes})
    return 0 if mistakes.pictures == len(pictures) else BAD_INPUT
