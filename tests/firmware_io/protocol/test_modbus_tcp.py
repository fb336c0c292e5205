import contextlib
import socket

import pytest

from firmware_io.protocol.modbus.tcp import MAX_CONNECTIONS, TcpServer, TcpSettings
from tests.firmware_io.protocol.test_modbus_rtu import Memory

READ = bytes.fromhex("beef 0000 0006 ff 03 0005 0001")
ANSWER = bytes.fromhex("beef 0000 0005 ff 03 02 0005")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(**settings):
    port = free_port()
    with contextlib.ExitStack() as stack:
        server = TcpServer(TcpSettings(listen="127.0.0.1", port=port, **settings), Memory)
        stack.callback(server.close)
        server.turn(0)
        yield server, lambda: stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=2))


def say(server, client, *parts):
    for part in parts:
        client.sendall(part)
        for _ in range(20):
            server.turn(1)
    with contextlib.suppress(ConnectionError):
        return client.recv(1000)
    return b""


def test_requests_may_be_split_or_joined():
    with serving() as (server, connect):
        client = connect()
        assert say(server, client, READ[:3], READ[3:9], READ[9:]) == ANSWER
        assert say(server, client, READ * 2) == ANSWER * 2


def test_another_protocol_is_hung_up_on():
    with serving() as (server, connect):
        assert say(server, connect(), b"GET / HTTP/1.1\r\n\r\n") == b""
        assert server.bad_messages == 1
        assert say(server, connect(), READ) == ANSWER


def test_idle_connections_cannot_push_the_plc_out():
    with serving() as (server, connect):
        plc = connect()
        assert say(server, plc, READ) == ANSWER
        for _ in range(3 * MAX_CONNECTIONS):
            connect()
            server.turn(2)
        assert say(server, plc, READ) == say(server, connect(), READ) == ANSWER


@pytest.mark.parametrize("used", [False, True])
def test_abandoned_connections_cost_a_plc_none_of_several_new_ones(used):
    with serving() as (server, connect):
        abandoned = []
        for _ in range(2 * MAX_CONNECTIONS):
            abandoned.append(connect())
            server.turn(1)
            assert not used or say(server, abandoned[-1], READ) == ANSWER
        new = [connect() for _ in range(MAX_CONNECTIONS)]
        assert [say(server, client, READ) for client in new * 2] == [ANSWER] * 2 * len(new)
        assert say(server, abandoned[0], READ) == b""


@pytest.mark.parametrize(("allow", "answer"), [("127.0.0.1", ANSWER), ("127.0.0.2", b"")])
def test_only_allowed_hosts_are_answered(allow, answer):
    with serving(allow=(allow,)) as (server, connect):
        assert say(server, connect(), READ) == answer


def test_it_listens_once_the_port_is_free():
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        where = squatter.getsockname()
        server = TcpServer(TcpSettings(listen=where[0], port=where[1]), Memory)
        server.turn(0)
        assert server.problem
    with contextlib.closing(server):
        server.turn(5)
        with socket.create_connection(where, timeout=2) as client:
            assert say(server, client, READ) == ANSWER


def test_a_host_name_is_no_address_to_listen_on():
    with pytest.raises(ValueError, match="address"):
        TcpSettings(listen="")
