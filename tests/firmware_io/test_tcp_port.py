import socket
import time

import pytest

from firmware_io.serial_link import Link, PortSettings
from firmware_io.tcp_port import TcpOpener, parse_address


def until(condition):
    give_up_s = time.monotonic() + 10
    while not (found := condition()):
        assert time.monotonic() < give_up_s
        time.sleep(0.01)
    return found


def test_a_link_connects_when_the_machine_comes_and_resets_the_connection_when_it_closes():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(10)
        link = Link(PortSettings(port=f"127.0.0.1:{server.getsockname()[1]}"), TcpOpener())
        link.write(b"lost\n", time.monotonic())
        assert link.problem
        server.listen()
        until(lambda: not link.read(time.monotonic()) and not link.problem)
        with server.accept()[0] as machine:
            link.write(b"get_position\n", time.monotonic())
            assert machine.recv(99) == b"get_position\n"
            machine.sendall(b"2|5.0\n")
            assert until(lambda: link.read(time.monotonic())) == b"2|5.0\n"
            link.close()
            with pytest.raises(ConnectionResetError):  # A reset is what discards the bytes that are not yet sent.
                machine.recv(99)
        until(lambda: not link.read(time.monotonic()) and not link.problem)
        server.accept()[0].close()
        until(lambda: link.read(time.monotonic()) or "closed" in link.problem)


@pytest.mark.parametrize("text", ["tiger.local", "192.168.1", "192.168.1.50:0", "192.168.1.50:x", ""])
def test_only_an_address_in_numbers_is_taken(text):
    assert parse_address("192.168.1.50") == ("192.168.1.50", 7071)
    with pytest.raises(ValueError, match=" is not a"):
        parse_address(text)
