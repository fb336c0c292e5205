"""`sawline simulate`: boards through a virtual camera, a real node, a serial link and a virtual trimmer."""

import argparse
import contextlib
import itertools
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge.board import Face, Scale
from edge.cli import BAD_INPUT, complain, options
from edge.cutting.saws import SAWS
from edge.errors import InputError
from edge.simulator.faults import FAULTS, FaultInjector
from firmware_io.pushers import DRIVERS

if TYPE_CHECKING:
    from edge.node.settings import NodeSettings
    from edge.recipe import Recipe
    from edge.simulator.line import InputBoard, Outcome
    from edge.simulator.virtual_node import VirtualNode

WRONG_CUT = 1
RENDERED_BOARDS = 8
KERF_MM, DEAD_END_MM = 3.2, 100  # of the saw that --pusher gives
BY_HAND_DEADLINE_MM = 120_000  # a minute: time to type the next command

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    recipe: "Recipe"
    folder: Path
    inputs: Iterator["InputBoard"]
    mm_per_px: Scale  # the first board's
    offsets_mm: dict[Face, float]  # of the cameras beside the top one
    show: Callable[["Outcome"], None]


def _faults(text: str | None, known: Collection[str]) -> list[str]:
    names = (
        list(known) if text == "all" else [name.strip().replace("-", "_") for name in text.split(",")] if text else []
    )
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"--faults: no fault is named {unknown[0]!r}; give all, or some of {', '.join(known)}")
    return names


def _page_port(text: str) -> int:
    if options.count(text) > 0xFFFF:
        raise argparse.ArgumentTypeError(f"{text} is not a TCP port")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="one picture a board, or folders; with none, it renders")
    options.add_face_option(parser, "; FACE alone for rendered boards")
    options.add_picture_options(parser)
    add("--boards", type=options.count, metavar="N", help=f"how many to render (default: {RENDERED_BOARDS})")
    add("--seed", type=int, default=1, help="for rendered boards and faults (default: %(default)s)")
    add("--saw", choices=SAWS, help="in place of the recipe's")
    add("--faults", metavar="all|NAME,...", help=f"strike about one board in three: {', '.join(FAULTS)}")
    add("--opposite", nargs="*", type=Path, metavar="PATH", help="add a node that sees these: each board's other face")
    options.add_cutting_options(parser)
    options.add_output_options(parser)
    add("--journal", type=Path, metavar="FOLDER", help="keep the node's journal, for `sawline report`")
    add("--page", nargs="?", type=_page_port, const=8080, metavar="PORT", help="run in real time, with the live page")
    link = parser.add_argument_group("the link")
    options.add_port_options(link)
    link.add_argument("--shared-bus", action="store_true", help="one cable, on which nodes speak only when polled")
    real = link.add_mutually_exclusive_group()
    real.add_argument("--port", help="offer the node to a real controller on this serial port")
    real.add_argument(
        "--settings", type=Path, metavar="FILE", help="the same, with a node's own ports, recipes and machines"
    )
    real.add_argument(
        "--pusher", choices=DRIVERS, help="no controller: a virtual person cuts the boards at this pusher"
    )
    add("--by-hand", action="store_true", help="with a pusher: work its switches and the saw from the keyboard")


def run(args: argparse.Namespace) -> int:
    from edge.recipe import load_recipe  # These load numba, which --help need not wait for.
    from edge.reports.output import Output

    shop = _shop_settings(args)
    on_real_port = bool(args.port or args.settings) and not shop
    if on_real_port and (args.faults or args.opposite is not None or args.board_width_mm):
        raise InputError("--port and --settings do not go with --faults, --opposite or --board-width-mm")
    recipe = load_recipe(args.recipe)
    recipe = recipe.with_saw(args.saw) if args.saw else recipe
    orders = () if args.settings else options.orders_of(args, recipe)
    counts: Counter[str] = Counter()

    def show(outcome: "Outcome") -> None:
        sources = outcome.given.about
        record = sources.own(outcome.records[-1])
        picture, drawn = sources.drawn(record, outcome) if args.report else (None, None)
        output.add(record, picture, drawn, fault=outcome.fault)
        counts.update(struck=bool(outcome.fault), wrong=outcome.wrong, doubled=outcome.doubled)

    offsets_mm = _camera_offsets_mm(args)
    inputs = _inputs(args, recipe, list(offsets_mm), counts)
    with Output("Simulation", args.json, args.report, orders) as output, tempfile.TemporaryDirectory() as scratch:
        if first := next(inputs, None):
            folder = args.journal or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            job = _Job(recipe, folder, itertools.chain([first], inputs), first.mm_per_px, offsets_mm, show)
            if shop:
                counts["wrong"] += _in_shop(args, job, shop)
            else:
                counts["late"] = _on_real_port(args, job) if on_real_port else _on_line(args, job)
    if args.faults or counts["wrong"] or counts["doubled"] or counts["late"]:
        log.info("%(struck)d boards met a fault: %(wrong)d wrong cuts, %(doubled)d doubled, %(late)d late", counts)
    return WRONG_CUT if counts["wrong"] or counts["doubled"] or counts["late"] else BAD_INPUT if counts["bad"] else 0


def _camera_offsets_mm(args: argparse.Namespace) -> dict[Face, float]:
    """A camera for each face that is named, and for each that the settings have."""
    from edge.node.settings import load_settings
    from edge.simulator.faces_conveyor import USUAL_OFFSETS_MM

    set_up = load_settings(args.settings).other_cameras if args.settings else {}
    return {face: USUAL_OFFSETS_MM[face] for face, _ in args.face} | {face: c.offset_mm for face, c in set_up.items()}


def _for_job(settings: "NodeSettings", args: argparse.Namespace, job: _Job) -> "NodeSettings":
    from msgspec.structs import replace

    from edge.simulator.line import virtual_cameras

    belt = replace(settings.belt, stated_thickness_mm=args.thickness_mm or settings.belt.stated_thickness_mm)
    settings = replace(settings, belt=belt, state=str(job.folder), orders=str(args.orders or settings.orders))
    try:
        return replace(settings, other_cameras=virtual_cameras(job.offsets_mm))
    except ValueError as error:
        raise InputError(f"{args.settings}: {error}") from None


def _inputs(
    args: argparse.Namespace, recipe: "Recipe", others: list[Face], counts: Counter[str]
) -> Iterator["InputBoard"]:
    from edge.images import list_images
    from edge.simulator import input_boards

    def refuse(error: InputError) -> None:
        complain(error)
        counts["bad"] += 1

    if not args.paths:
        if args.mm_per_px or args.board_width_mm or args.opposite or any(path for _, path in args.face):
            raise InputError(
                "a scale, and pictures after --opposite or --face, need pictures of boards: name them first"
            )
        hardwood = "sapwood" in recipe.detect  # Softwood is all sapwood to such a recipe.
        if hardwood and others:
            raise InputError("hardwood is rendered with one face only; give pictures of the faces")
        count, opposite = args.boards or RENDERED_BOARDS, args.opposite is not None
        return input_boards.rendered(count, abs(args.seed), opposite, hardwood, others, args.thickness_mm or 0.0)
    if args.boards:
        raise InputError("--boards is for rendered boards: leave it out, or the pictures")
    options.require_scale(args)
    paths, counts["bad"] = options.pictures_in(args.paths)
    if missing := [face for face in others if face not in dict(args.face)]:
        raise InputError(f"{args.settings} has a {missing[0]} camera: give --face {missing[0]}=PATH")
    opposites = [None] * len(paths) if args.opposite is None else list_images(args.opposite)
    if len(opposites) != len(paths):
        raise InputError(f"--opposite names {len(opposites)} pictures for {len(paths)} boards; they pair up in order")
    boards = zip(opposites, options.pictures_by_face(args, paths), strict=True)
    return input_boards.from_files(boards, args.travel, lambda bgr, path: options.scale_of(args, bgr, path), refuse)


def _page(
    args: argparse.Namespace, node: "VirtualNode", watch_files: bool = False
) -> contextlib.AbstractContextManager[None]:
    """It listens on this machine only. Simulated boards are never sent to the mill's broker."""
    from msgspec.structs import replace

    from edge.node.service import page_and_edits

    if not (args.page or watch_files):
        return contextlib.nullcontext()
    page = replace(node.settings.page, enabled=bool(args.page), host="127.0.0.1", port=args.page or 0)
    return page_and_edits(replace(node.settings, page=page, mqtt=None), node.journal, lambda: node.node, watch_files)


def _on_line(args: argparse.Namespace, job: _Job) -> int:
    """Returns how many results came late."""
    from edge.simulator.line import Layout, Line

    for noisy in ("firmware_io.serial_link", "edge.journal.writer") if args.faults else ():
        logging.getLogger(noisy).setLevel(logging.CRITICAL)  # Their troubles are the ones asked for.
    faults = _faults(args.faults, FAULTS)
    port, two = options.port_of(args, port="virtual"), args.opposite is not None
    link = {name: getattr(port, name) for name in ("protocol", "baud", "parity", "stop_bits", "address")}
    layout = Layout(nodes=1 + two, shared_bus=args.shared_bus, hand_over=two, real_time=bool(args.page), **link)
    layout = layout._replace(
        thickness_mm=args.thickness_mm or 0.0, orders=str(args.orders or ""), offsets_mm=job.offsets_mm
    )
    with contextlib.closing(Line(layout, job.recipe, job.folder, args.seed)) as line:
        line.start_up(job.mm_per_px)
        with _page(args, line.nodes[-1]):
            for outcome in line.run(job.inputs, FaultInjector(faults, args.seed) if faults else None):
                job.show(outcome)
    return sum(node.trimmer.late for node in line.nodes)


def _shop_settings(args: argparse.Namespace) -> "NodeSettings | None":
    """Those of a node with no controller, if one is asked for."""
    from edge.machines.settings import PusherSettings
    from edge.node.settings import load_settings
    from edge.simulator.line import virtual_settings

    settings = load_settings(args.settings) if args.settings else None
    if args.pusher:
        pusher = PusherSettings(kind=args.pusher, port="127.0.0.1", kerf_mm=KERF_MM, dead_end_mm=DEAD_END_MM)
        settings = virtual_settings(pusher=pusher)
    settings = settings if settings and settings.alone else None
    if args.by_hand and (args.faults or not (settings and settings.pusher)):
        raise InputError("--by-hand needs --pusher, or settings with a [pusher]; and it does not go with --faults")
    if settings and (args.opposite is not None or args.saw or (args.faults and not settings.pusher)):
        raise InputError("a node with no controller takes no --opposite or --saw, and --faults only with a pusher")
    return settings


def _in_shop(args: argparse.Namespace, job: _Job, settings: "NodeSettings") -> int:
    """Returns how many pieces were wrong, and moves unsafe."""

    from edge.node.settings import fitted_to_saw, load_recipes
    from edge.simulator.line import Outcome
    from edge.simulator.shop.by_hand import work_by_hand
    from edge.simulator.shop.faults import SAW_FAULTS
    from edge.simulator.shop.virtual_shop import VirtualShop

    logging.getLogger("firmware_io.serial_link").setLevel(logging.CRITICAL)  # Its troubles are the ones asked for.
    settings = _for_job(settings, args, job)
    recipes = load_recipes(settings) if args.settings else [fitted_to_saw(job.recipe, settings)]
    wrong = 0
    with contextlib.closing(VirtualShop(settings, recipes, _faults(args.faults, SAW_FAULTS), args.seed)) as shop:
        shop.real_time = bool(args.page or args.by_hand)
        shop.start_up(job.mm_per_px)
        if shop.bench:
            shop.bench.begin(work_by_hand(shop.bench, shop.page) if args.by_hand else shop.bench.sawyer.work())
        with _page(args, shop.node):
            for outcome in shop.run(job.inputs):
                job.show(Outcome(outcome.given, [outcome.record], ",".join(outcome.wood.faults), False))
                wrong += outcome.wrong
    unsafe = shop.bench.table.unsafe if shop.bench else Counter()
    for what, count in unsafe.items():
        log.error("%d %s", count, what)
    return wrong + unsafe.total()


def _on_real_port(args: argparse.Namespace, job: _Job) -> int:
    from msgspec.structs import replace

    from edge.node.service import REAL_CLOCKS
    from edge.node.settings import load_recipes, load_settings
    from edge.simulator.line import virtual_settings
    from edge.simulator.real_port import RealPortNode
    from edge.simulator.virtual_node import VirtualNode
    from firmware_io.serial_link import open_serial

    if args.settings:
        settings = replace(load_settings(args.settings), state=str(job.folder), view="face")
        recipes = [each.with_saw(args.saw) if args.saw else each for each in load_recipes(settings)]
    else:
        port = options.port_of(args, shared_bus=args.shared_bus)
        settings, recipes = (
            virtual_settings(state=str(job.folder), controller=port, deadline_mm=BY_HAND_DEADLINE_MM),
            [job.recipe],
        )
    with contextlib.closing(VirtualNode(_for_job(settings, args, job), recipes, REAL_CLOCKS, open_serial)) as node:
        real_port = RealPortNode(node, job.inputs, job.mm_per_px)
        # A recipe that was loaded again would lose the saw that --saw gave it.
        with _page(args, node, watch_files=not args.saw):
            real_port.run(job.show)
    return 0
