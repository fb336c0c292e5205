"""`sawline restore`: make this machine the node that a backup was taken from."""

import argparse
import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from edge.backup.restore import plan_restoration, restore
from edge.errors import InputError

SERVICE_FILE = Path("/etc/systemd/system/sawline.service")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.zip", help="what `sawline backup` wrote")
    parser.add_argument("--to", type=Path, metavar="FOLDER", help="restore into this folder, and leave the service")
    parser.add_argument("--overwrite", action="store_true", help="replace the files that are there; they are kept")


def run(args: argparse.Namespace) -> int:
    plan = plan_restoration(args.file, args.to)
    if (in_the_way := plan.in_the_way()) and not args.overwrite:
        more = f" and {len(in_the_way) - 1} more files" if in_the_way[1:] else ""
        raise InputError(f"{in_the_way[0]}{more} would be replaced; add --overwrite if you mean that")
    with _service_stopped() if not args.to and SERVICE_FILE.exists() else contextlib.nullcontext():
        kept = restore(plan)
    for folder in kept:
        print(f"The files that were replaced are in {folder}.")
    print(f"Restored stage {plan.stage}: the settings are {plan.settings_path}, and the journal is in {plan.state}.")
    return 0


@contextlib.contextmanager
def _service_stopped() -> Iterator[None]:
    if subprocess.run(["systemctl", "--no-ask-password", "stop", "sawline"], check=False).returncode:
        raise InputError("the service could not be stopped; run the command with sudo")
    try:
        yield
    finally:
        subprocess.run(["systemctl", "--no-block", "start", "sawline"], check=False)
