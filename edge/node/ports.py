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


class Ports:
    """Results go out unasked on the trimmer's port, or on the controller's if there is no other."""

    def __init__(
        self, settings: NodeSettings, open_port: OpenPort, *, controller: Execute, trimmer: Execute, unasked: Execute
    ) -> None:
        self._servers: list[Server] = []
        self._by_name: dict[str, Link | TcpServer] = {}
        if settings.controller:
            link = self._by_name[settings.controller.port] = Link(settings.controller, open_port)
            self._servers.append(_serve(link, controller, None if settings.trimmer else unasked))
        if settings.trimmer:
            link = self._by_name[settings.trimmer.port] = Link(settings.trimmer, open_port)
            self._servers.append(_serve(link, trimmer, unasked))
        if settings.modbus_tcp:
            server = self._by_name["Modbus TCP"] = TcpServer(settings.modbus_tcp, lambda: NodeRegisters(controller))
            self._servers.append(server)

    @property
    def bad_messages(self) -> int:
        return sum(server.bad_messages for server in self._servers)

    @property
    def fault(self) -> str:
        """Which ports are out of use, and why."""
        return "; ".join([f"{name}: {port.problem}" for name, port in self._by_name.items() if port.problem])

    def turn(self, clock_ns: Callable[[], int]) -> None:
        for server in self._servers:
            server.turn(clock_ns() / 1e9)

    def close(self) -> None:
        for server in self._servers:
            server.close()


def _serve(link: Link, execute: Execute, unasked: Execute | None) -> Server:
    if link.settings.protocol == "modbus":
        return RtuServer(link, NodeRegisters(execute))
    return AsciiServer(link, execute, None if link.settings.shared_bus else unasked)
