"""`sawline password`: set the password that changes on the operator's page need."""

import argparse
import getpass
import sys
from pathlib import Path

from edge.errors import InputError
from edge.node.settings import DEFAULT_SETTINGS, load_as_the_service
from edge.web.password import FILE_NAME, set_password


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "settings", nargs="?", type=Path, default=DEFAULT_SETTINGS, help="a TOML file (default: %(default)s)"
    )
    parser.add_argument("--remove", action="store_true", help="take the password away")


def run(args: argparse.Namespace) -> int:
    state = Path(load_as_the_service(args.settings).state)
    try:
        if args.remove:
            (state / FILE_NAME).unlink(missing_ok=True)
        else:
            set_password(state, _typed() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n"))
    except PermissionError:
        raise InputError(f"{state}: this user may not write there; run the command with sudo") from None
    print(f"The password is {'removed' if args.remove else 'set'}. A running node follows at once.")
    return 0


def _typed() -> str:
    try:
        if (password := getpass.getpass("New password: ")) == getpass.getpass("The same again: "):
            return password
    except EOFError:
        pass
    raise InputError("the same password was not typed twice; nothing was changed")
