"""`sawline inspect`: the defects in pictures of wood, and the cuts for those that show a whole board."""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from edge.board import Inspection, Status
from edge.cli import BAD_INPUT, complain, options
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.errors import InputError
from edge.images import read_image
from edge.journal.picture import thumbnail
from edge.recipe import Recipe, load_recipe
from edge.record import Record
from edge.reports.output import Output
from edge.vision.batch import Inspectors, in_order
from edge.vision.end_face.pith import find_pith


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="pictures, or folders of them")
    options.add_picture_options(parser)
    parser.add_argument("--view", choices=("face", "end"), default="face", help="end: find the pith on an end face")
    options.add_threads_option(parser)
    options.add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    options.require_scale(args)
    recipe = load_recipe(args.recipe)
    inspectors = Inspectors(recipe, args.travel, args.mm_per_px)
    paths, failed = options.pictures_in(args.paths)

    def work(path: Path) -> tuple[Record, bytes | None]:
        bgr = read_image(path)
        about: dict = {"source": str(path), "size_px": bgr.shape[1::-1], "mm_per_px": options.scale_of(args, bgr, path)}
        if args.view == "end":
            record = _end(bgr, path, about)
        else:
            record = _face(inspectors.inspect(bgr, about["mm_per_px"], path), recipe, about | {"travel": args.travel})
        return record, thumbnail(bgr, record) if args.report else None

    with Output("Inspection", args.json, args.report) as output:
        for result in in_order(work, paths, args.threads, small_results=True):
            if isinstance(result, InputError):
                complain(result)
                failed = True
            else:
                output.add(*result)
    return BAD_INPUT if failed else 0


def _face(found: Inspection, recipe: Recipe, about: dict) -> Record:
    cuts = plan(found.defects, found.length_mm, found.width_mm, recipe) if found.cut_status is Status.OK else Plan()
    return Record.of(found, recipe, cuts, cut_status=found.cut_status, **about)


def _end(bgr: np.ndarray, path: Path, about: dict) -> Record:
    try:
        end = find_pith(bgr, about["mm_per_px"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Record(view="end", looked_for=("pith",), **asdict(end), **about)
