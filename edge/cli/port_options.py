"""The options that name a serial port, for `send` and `simulate`."""

import argparse
from pathlib import Path

from edge.files.toml import check
from firmware_io.serial_link import PortSettings

_FIELDS = ("port", "protocol", "baud", "parity", "stop_bits", "address")


def add_port_options(parser: "argparse._ActionsContainer") -> None:
    """All but `port` itself."""
    parser.add_argument("--protocol", choices=("ascii", "modbus"), default="ascii", help="(default: %(default)s)")
    parser.add_argument("--baud", type=int, default=115_200, help="(default: %(default)s)")
    parser.add_argument("--parity", choices=("none", "even", "odd"), default="none", help="(default: %(default)s)")
    parser.add_argument("--stop-bits", type=int, choices=(1, 2), default=1, help="(default: %(default)s)")
    parser.add_argument("--address", type=int, default=1, help="the node's (default: %(default)s)")


def port_of(args: argparse.Namespace, **fields: object) -> PortSettings:
    return check({name: getattr(args, name) for name in _FIELDS} | fields, PortSettings, Path("options"))
