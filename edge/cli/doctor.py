"""`sawline doctor`: check a node over. Exits 1 if it finds a fault."""

import argparse
import logging
from collections import Counter
from pathlib import Path

from edge.cli import options
from edge.node.settings import DEFAULT_SETTINGS, load_as_the_service


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "settings", nargs="?", type=Path, default=DEFAULT_SETTINGS, help="a TOML file (default: %(default)s)"
    )
    parser.add_argument(
        "--seconds",
        type=options.number,
        default=2.0,
        help="to listen to the camera and each port (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    settings = load_as_the_service(args.settings)
    # These load numba, which a message about the settings need not wait for.
    from edge.commission.doctor.checks import run_checks
    from edge.commission.doctor.finding import Finding

    logging.getLogger("firmware_io").setLevel(logging.ERROR)  # The findings say it.
    print(Finding("ok", "settings", f"{args.settings}, stage {settings.stage}"))
    levels: Counter[str] = Counter()
    for finding in run_checks(settings, args.seconds):
        print(finding, flush=True)
        levels[finding.level] += 1
    print(f"Faults: {levels['FAULT']}. Warnings: {levels['warning']}.")
    return 1 if levels["FAULT"] else 0
