"""The `sawline` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args) -> exit code`.
Only the chosen one is imported.
"""

import argparse
import importlib
import logging
import sys
import warnings
from collections.abc import Sequence

from edge.errors import InputError

BAD_INPUT = 2
COMMANDS = {
    "simulate": "run boards through a virtual camera, node, serial link and trimmer",
    "inspect": "find the defects in pictures of wood",
    "run": "be a node on the line",
    "send": "send a command to a node",
    "teach": "learn a mill's own wood from labelled pictures",
    "score": "count found and false defects on labelled pictures",
    "calibrate": "measure scale, lens, light, belt travel and a pusher",
    "doctor": "check a node's settings, camera, ports and speed",
    "bench": "time each step, and give the fastest belt that this machine can follow",
    "report": "sum up, replay or audit a node's journal",
    "export": "write a journal's boards as pictures with labels, for LabelMe",
    "password": "set the password for changes on the operator's page",
    "backup": "save a node's settings, calibration, recipes, orders and journal in one file",
    "restore": "make this machine the node that a backup was taken from",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version  # A third of the time that --help takes.

        print(f"sawline {version('sawline')}")
        parser.exit()


def complain(problem: object) -> None:
    print(f"sawline: {problem}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="sawline", description="A board scanner for sawmills.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"edge.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    logging.basicConfig(format="sawline: %(message)s", level=logging.INFO)
    # Pillow warns of odd metadata, which does the pixels no harm, and of sizes that are within our own limit.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        return int(args.run(args))
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        return 0
    except InputError as error:
        complain(error)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        return 130
    return BAD_INPUT
