"""`sawline run`: be a node on the line."""

import argparse
import contextlib
import faulthandler
import signal
import threading
from pathlib import Path

from edge.errors import InputError
from edge.machines.pusher_calibration import load_pusher_calibration
from edge.node.settings import DEFAULT_SETTINGS, load_recipes, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "settings", nargs="?", type=Path, default=DEFAULT_SETTINGS, help="a TOML file (default: %(default)s)"
    )
    parser.add_argument("--check", action="store_true", help="check that these settings can inspect a frame, and exit")


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.settings)
    # These load numba, which --help and a message about the settings need not wait for.
    from edge.journal.writer import Journal
    from edge.node.loaded_recipes import LoadedRecipes
    from edge.node.node import Node
    from edge.node.saved_state import sole_use_of
    from edge.node.service import REAL_CLOCKS, page_and_edits, serve
    from edge.scan.sensors import Sensors, check_belt
    from firmware_io.serial_link import open_serial

    try:
        check_belt(settings.camera, settings.belt)
        loaded = LoadedRecipes(settings, load_recipes(settings))
        loaded.check_scale()
        loaded.check_thickness(loaded.recipes, loaded.orders)
        if settings.pusher:
            load_pusher_calibration(settings.pusher)
        loaded.check_frames()
    except InputError as error:
        raise InputError(f"{args.settings}: {error}") from None
    if args.check:
        print(f"{args.settings}: good; stage {settings.stage}, recipes {', '.join(r.name for r in loaded.recipes)}")
        return 0
    faulthandler.enable()  # The watchdog ends a hung node with SIGABRT: show where it hung.
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    work = threading.Event()
    with contextlib.ExitStack() as stack:
        stack.enter_context(sole_use_of(Path(settings.state)))
        loaded.warm_up()
        journal = stack.enter_context(contextlib.closing(Journal(Path(settings.state), settings.journal.limit_mb)))
        node = stack.enter_context(contextlib.closing(Node(loaded, journal, REAL_CLOCKS, open_serial, work.set)))
        stack.enter_context(page_and_edits(settings, journal, lambda: node))
        sensors = stack.enter_context(
            contextlib.closing(Sensors(settings.camera, settings.belt, work.set, settings.other_cameras))
        )
        try:
            serve(
                node,
                sensors.poll,
                work,
                lambda: not signals,
                sensors.encoder_mm if settings.belt.source == "encoder" else None,
            )
        except (InputError, OSError) as error:
            # These would pass for bad settings, after which systemd does not start a node again.
            raise RuntimeError("the node has failed") from error
    return 0
