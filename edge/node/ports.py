"""Which protocol answers on which port."""

from collections.abc import Callable

from edge.node.settings import NodeSettings
from firmware_io.commands import Execute
from firmware_io.protocol.ascii.endpoints import AsciiCaller, AsciiServer
from firmware_io.protocol.base import Caller, Server
from firmware_io.protocol.modbus.caller import ModbusCaller
from firmware_io.protocol.modbus.registers import NodeRegisters
from firmware_io.protocol.modbus.rtu import RtuServer
from firmware_io.protocol.modbus.tcp import TcpServer
from firmware_io.serial_link import Link, Port, PortSettings

OpenPort = Callable[[PortSettings], Port]

# Each is given a timeout in seconds.
CALLERS: dict[str, Callable[[Link, float], Caller]] = {"ascii": AsciiCaller, "modbus": ModbusCaller}


def open_servers(
    settings: NodeSettings, open_port: OpenPort, *, controller: Execute, trimmer: Execute, unasked: Execute
) -> list[Server]:
    """Results go out unasked on the trimmer's port, or on the controller's if there is no other."""
    servers = []
    if settings.controller:
        link = Link(settings.controller, open_port)
        servers.append(_serve(link, controller, None if settings.trimmer else unasked))
    if settings.trimmer:
        servers.append(_serve(Link(settings.trimmer, open_port), trimmer, unasked))
    if settings.modbus_tcp:
        servers.append(TcpServer(settings.modbus_tcp, lambda: NodeRegisters(controller)))
    return servers


def _serve(link: Link, execute: Execute, unasked: Execute | None) -> Server:
    if link.settings.protocol == "modbus":
        return RtuServer(link, NodeRegisters(execute))
    return AsciiServer(link, execute, None if link.settings.shared_bus else unasked)
