"""The options that several subcommands share."""

import argparse
import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from edge.board import MAX_THICKNESS_MM, Face, Scale, Travel
from edge.cli import complain
from edge.cores import usable_cores
from edge.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from edge.cutting.products import Order
    from edge.cutting.rules import Rules
    from firmware_io.serial_link import PortSettings

USUAL_RECIPE = "softwood"


def number(text: str) -> float:
    """A positive number."""
    if "," in text:
        raise argparse.ArgumentTypeError(f"write {text} with a decimal point, not a comma: {text.replace(',', '.')}")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return value


def thickness(text: str) -> float:
    if not 1 <= number(text) <= MAX_THICKNESS_MM:
        raise argparse.ArgumentTypeError(f"{text} is not a thickness of 1 to {MAX_THICKNESS_MM} mm")
    return number(text)


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2027-01-31 or 2027-01-31T06:00") from None


def scale(text: str) -> Scale:
    """`A` for square pixels, or `ACROSSxALONG`."""
    across, cross, along = text.lower().replace("\N{MULTIPLICATION SIGN}", "x").partition("x")
    return number(across), number(along if cross else across)


def face_and_path(text: str) -> tuple[Face, Path | None]:
    name, _, path = text.partition("=")
    if name.lower() not in (Face.BOTTOM, Face.LEFT, Face.RIGHT):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not bottom=PATH, left=PATH or right=PATH; the plain paths are the top"
        )
    # Not every shell expands ~ after an equals sign.
    return Face(name.lower()), (Path.home() / path[2:] if path.startswith("~/") else Path(path)) if path else None


def add_face_option(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    parser.add_argument(
        "--face",
        type=face_and_path,
        action="append",
        default=[],
        metavar="FACE=PATH",
        help="a picture or a folder of the bottom, left or right face, paired in order with the top's" + more_help,
    )


def pictures_by_face(args: argparse.Namespace, tops: list[Path]) -> list[dict[Face, Path]]:
    """Each board's pictures, the top first."""
    from edge.images import list_images

    paths = {Face.TOP: tops}
    for face, path in args.face:
        if path is None:
            raise InputError(f"--face {face} needs its pictures: write --face {face}=PATH")
        paths.setdefault(face, []).extend(list_images([path]))
    for face, own in paths.items():
        if len(own) != len(tops):
            raise InputError(f"--face {face} names {len(own)} pictures for {len(tops)} boards; they pair up in order")
    return [dict(zip(paths, board, strict=True)) for board in zip(*paths.values(), strict=True)]


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--mm-per-px", type=scale, metavar="A|ACROSSxALONG", help="the size of a pixel on the board")
    size.add_argument(
        "--board-width-mm", type=number, metavar="MM", help="find the size of a square pixel from the board's width"
    )
    parser.add_argument(
        "--travel",
        choices=get_args(Travel),
        default="down",
        help="the way the board runs from its leading end (default: down, with the leading end at the top)",
    )
    parser.add_argument(
        "--recipe",
        default=USUAL_RECIPE,
        metavar="NAME_OR_FILE",
        help=f"what to look for, and how to grade and cut (default: {USUAL_RECIPE})",
    )


def add_cutting_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--orders", type=Path, metavar="FILE.csv", help="cut to this list of orders")
    parser.add_argument(
        "--thickness-mm",
        type=thickness,
        metavar="MM",
        help="the boards' thickness, for volumes and for rules that need it",
    )


def orders_of(args: argparse.Namespace, recipe: "Rules") -> tuple["Order", ...]:
    """The orders that the options name. A thickness that would get every board refused is refused here."""
    from edge.orders.order_list import read_orders
    from edge.orders.thickness import check_thickness

    orders = read_orders(args.orders, [recipe]) if args.orders else ()
    if args.thickness_mm or not any(face.is_edge for face, _ in args.face):  # Otherwise the edges give it.
        check_thickness(args.thickness_mm, "--thickness-mm", [recipe], orders)
    return orders


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page that shows every board")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line, and nothing else")


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=count, default=usable_cores(), metavar="N", help="pictures at once (default: one a core)"
    )


def pictures_in(given: list[Path]) -> tuple[list[Path], bool]:
    """The pictures that these files and folders hold, and whether a folder had to be complained of."""
    from edge.images import list_images  # This loads OpenCV, which `send` has no use for.

    paths, failed = [], False
    for path in given:
        try:
            paths += list_images([path])
        except InputError as error:
            complain(error)
            failed = True
    return paths, failed


def require_scale(args: argparse.Namespace) -> None:
    if not args.mm_per_px and not args.board_width_mm:
        raise InputError("give the pictures' scale, with --mm-per-px or --board-width-mm")


def scale_of(args: argparse.Namespace, bgr: "np.ndarray", path: Path) -> Scale:
    """The scale that the options give this picture."""
    require_scale(args)
    if args.mm_per_px:
        return args.mm_per_px
    from edge.turning import upright
    from edge.vision.outline.pictures import board_width_px  # These load numba, which --help need not wait for.

    bgr = upright(bgr, args.travel)
    width_px = board_width_px(bgr, args.board_width_mm)
    if width_px > 4 * len(bgr):
        raise InputError(f"{path}: the board seems to lie across --travel {args.travel}; give the way that it runs")
    if not width_px:
        advice = "check that --board-width-mm is in millimetres, or give --mm-per-px"
        raise InputError(f"{path}: no board to measure that is {args.board_width_mm:g} mm wide; {advice}")
    return args.board_width_mm / width_px, args.board_width_mm / width_px


def add_port_options(parser: "argparse._ActionsContainer") -> None:
    """Those of a serial port, but for `port` itself."""
    parser.add_argument("--protocol", choices=("ascii", "modbus"), default="ascii", help="(default: %(default)s)")
    parser.add_argument("--baud", type=int, default=115_200, help="(default: %(default)s)")
    parser.add_argument("--parity", choices=("none", "even", "odd"), default="none", help="(default: %(default)s)")
    parser.add_argument("--stop-bits", type=int, choices=(1, 2), default=1, help="(default: %(default)s)")
    parser.add_argument("--address", type=int, default=1, help="the node's (default: %(default)s)")


def port_of(args: argparse.Namespace, **fields: object) -> "PortSettings":
    from edge.files.toml import check
    from firmware_io.serial_link import PortSettings

    names = ("port", "protocol", "baud", "parity", "stop_bits", "address")
    return check({name: getattr(args, name) for name in names} | fields, PortSettings, Path("options"))
