"""`sawline send`: say one thing to a node, and show its answer."""

import argparse
import contextlib
import json
import logging
import time

import msgspec

from edge.cli import complain, options
from edge.cli.options import add_port_options, port_of
from edge.errors import InputError
from edge.node.boards.status_codes import STATUS_CODES
from edge.node.ports import CALLERS
from firmware_io import commands as c
from firmware_io.protocol.ascii.lines import COMMANDS, VERBS, decode
from firmware_io.protocol.base import Caller
from firmware_io.serial_link import Link

REFUSED, NO_ANSWER = 1, 3
TRIES = 3
_SWITCH = {"on": "1", "off": "0"}


def _usage(verb: str) -> str:
    fields = [field for field in msgspec.structs.fields(COMMANDS[verb]) if field.name != "boot"]
    names = ["on|off" if f.type is bool else f.name.upper() if f.required else f"[{f.name.upper()}]" for f in fields]
    return " ".join([verb.lower(), *names])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "commands (the node's boot count is filled in):\n" + "".join(f"  {_usage(v)}\n" for v in COMMANDS)
    parser.add_argument("port", help="such as /dev/ttyUSB0 or COM3")
    parser.add_argument("words", nargs="+", metavar="COMMAND", help="a command and its values")
    add_port_options(parser)
    parser.add_argument("--timeout", type=options.number, default=0.5, metavar="S", help="for each of three tries")
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")


def run(args: argparse.Namespace) -> int:
    command = _command(args.words)
    logging.getLogger(Link.__module__).setLevel(logging.ERROR)  # Its problem is told below, once.
    with contextlib.closing(Link(port_of(args))) as link:
        link.read(time.monotonic())
        if link.problem:
            raise InputError(f"{args.port}: {link.problem}")
        caller = CALLERS[args.protocol](link, args.timeout)
        reply = ask(caller, args.address, c.GetStatus() if hasattr(command, "boot") else command)
        if hasattr(command, "boot") and isinstance(reply, c.NodeStatus):
            reply = ask(caller, args.address, msgspec.structs.replace(command, boot=reply.boot))
    if reply is None:
        complain(f"{args.port}: no answer from node {args.address}; check the cable, --baud, --parity and --protocol")
        return NO_ANSWER
    fields = _in_words(reply)
    lines = [VERBS[type(reply)], *(f"  {name}: {value}" for name, value in fields.items())]
    print(json.dumps({"answer": lines[0]} | fields) if args.json else "\n".join(lines))
    return REFUSED if isinstance(reply, c.Refused) else 0


def ask(caller: Caller, address: int, command: c.Command) -> c.Reply | None:
    reply = None
    for _ in range(TRIES):
        caller.ask(address, command, time.monotonic())
        while not (answers := [heard for heard in caller.turn(time.monotonic()) if heard.command is not None]):
            time.sleep(0.001)
        reply = answers[0].reply
        if reply not in (None, c.Refused(c.Error.TRY_AGAIN)):
            break
    return reply


def _command(words: list[str]) -> c.Command:
    verb, values = words[0].upper(), [_SWITCH.get(word.lower(), word) for word in words[1:]]
    if verb not in COMMANDS:
        raise InputError(f"{words[0]}: no such command; there are {', '.join(COMMANDS).lower()}")
    boot = ["0"] if "boot" in COMMANDS[verb].__struct_fields__ else []
    try:
        return decode([verb, *boot, *values], COMMANDS)
    except ValueError as error:
        raise InputError(f"{' '.join(words)}: {error}; it takes: {_usage(verb)}") from None


def _in_words(reply: c.Reply) -> dict[str, object]:
    fields = msgspec.to_builtins(reply)
    match reply:
        case c.Refused():
            fields["error"] = reply.error.name.lower()
        case c.NodeStatus():
            fields["alarms"] = [str(alarm.name).lower() for alarm in c.Alarm if alarm & reply.alarms]
        case c.Result():
            fields["status"] = {code: str(name) for name, code in STATUS_CODES.items()}.get(reply.status, reply.status)
            fields["recipe_version"] = f"{reply.recipe_version:07x}"
        case c.FacePage():
            fields["data"] = reply.data.hex().upper()
    return dict(fields)
