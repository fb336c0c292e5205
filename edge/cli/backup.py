"""`sawline backup`: a node's settings, calibration, recipes, orders and journal, in one file."""

import argparse
from pathlib import Path

from edge.backup.save import save_backup
from edge.errors import InputError
from edge.files.saving import check_target
from edge.node.settings import DEFAULT_SETTINGS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.zip", help="the backup to write; the node may be running")
    parser.add_argument(
        "--settings", type=Path, default=DEFAULT_SETTINGS, metavar="FILE", help="the node's (default: %(default)s)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.zip if it exists")


def run(args: argparse.Namespace) -> int:
    check_target(args.file, ".zip")
    if args.file.exists() and not args.overwrite:
        raise InputError(f"{args.file} exists; give a new name, or --overwrite")
    manifest = save_backup(args.settings, args.file)
    print(*manifest.files, sep="\n")
    print(f"Wrote {args.file}: stage {manifest.stage}, {args.file.stat().st_size / 1e6:.1f} MB.")
    return 0
