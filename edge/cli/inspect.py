"""`sawline inspect`: the defects in pictures of wood, and the cuts for those that show a whole board."""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import asdict, replace

from edge.board import Face, Status
from edge.cli import BAD_INPUT, complain, options
from edge.cutting.rules import SizeError
from edge.errors import InputError
from edge.faces import contradicts, join_views
from edge.images import read_image
from edge.journal.picture import thumbnail, wood_alone
from edge.orders.run import OrderRun
from edge.recipe import load_recipe
from edge.record import Record
from edge.reports.output import Output
from edge.vision.batch import Inspectors, in_order
from edge.vision.end_face.pith import find_pith


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="pictures, or folders of them")
    options.add_face_option(parser)
    options.add_picture_options(parser)
    parser.add_argument("--view", choices=("face", "end"), default="face", help="end: find the pith on an end face")
    options.add_cutting_options(parser)
    options.add_threads_option(parser)
    options.add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    options.require_scale(args)
    recipe = load_recipe(args.recipe)
    orders = options.orders_of(args, recipe)
    cutter = OrderRun(orders, recipe)
    inspectors = Inspectors(recipe, args.travel, args.mm_per_px)
    paths, failed = options.pictures_in(args.paths)
    if args.face and args.view == "end":
        raise InputError("--face does not go with --view end")
    boards = options.pictures_by_face(args, paths)

    def work(files: dict[Face, Path]) -> tuple[Record, bytes | None]:
        others = dict(files)
        path = others.pop(Face.TOP)
        bgr = read_image(path)
        about: dict = {"source": str(path), "size_px": bgr.shape[1::-1], "mm_per_px": options.scale_of(args, bgr, path)}
        if args.view == "end":
            record = _end(bgr, path, about)
            return record, thumbnail(bgr, record) if args.report else None
        pictures = {face: read_image(file) for face, file in others.items()}
        views = {face: inspectors.inspect(pictures[face], about["mm_per_px"], file) for face, file in others.items()}
        found = join_views(inspectors.inspect(bgr, about["mm_per_px"], path), views)
        if found.outline is Status.OK and contradicts(found, args.thickness_mm or 0):
            found = replace(found, outline=Status.FACES_DISAGREE)
        record = Record.of(
            found,
            recipe,
            **about,
            travel=args.travel,
            cut_status=found.cut_status,
            thickness_mm=args.thickness_mm or found.thickness_mm,
            views=tuple(replace(view, source=str(files[view.face])) for view in found.views),
        )
        if not args.report:
            return record, None
        woods = {face: wood_alone(pictures[face], view.board_px, args.travel) for face, view in views.items()}
        return record, thumbnail(bgr, record, others=woods)

    with Output("Inspection", args.json, args.report, orders) as output:
        for result in in_order(work, boards, args.threads, small_results=True):
            if isinstance(result, InputError):
                complain(result)
                failed = True
            else:
                record, picture = result
                output.add(_planned(record, cutter), picture)
    return BAD_INPUT if failed else 0


def _planned(record: Record, cutter: OrderRun) -> Record:
    """Boards are planned in turn, since each changes what the orders are still owed."""
    if not record.graded:
        return record
    try:
        return replace(record, **asdict(cutter.cut(record.graded_board)))
    except SizeError as error:
        return replace(record, cut_status=error.status)


def _end(bgr: np.ndarray, path: Path, about: dict) -> Record:
    try:
        end = find_pith(bgr, about["mm_per_px"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Record(view="end", looked_for=("pith",), **asdict(end), **about)
