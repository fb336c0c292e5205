import asyncio
import io
import zipfile

import httpx
import pytest
from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge.cli import main
from edge.commission.doctor.page_checks import check_page
from edge.node.settings import load_settings
from edge.web import access, password
from edge.web.access import Access
from edge.web.guard import Guard

PASSWORD = "correct hörse"
SETTINGS = """format = 1
stage = "shop"
camera.mm_per_px = 0.4
belt = { source = "speed", speed_mm_s = 1000 }
page.host = "0.0.0.0"
"""


def code_of(work):
    try:
        work()
    except HTTPException as error:
        return error.status_code
    return 200


def test_guessing_is_stopped_for_one_and_then_for_all_and_those_signed_in_stay(tmp_path, monkeypatch):
    password.set_password(tmp_path, PASSWORD)
    monkeypatch.setattr(password, "matches", lambda typed, _: typed == PASSWORD)  # The real one is slow on purpose.
    now_s = 0
    gate = Access(tmp_path, True, lambda: now_s)

    def tries(who, typed):
        return code_of(lambda: gate.sign_in(who, typed))

    assert [tries("a", "guess") for _ in range(6)] == [401] * 5 + [429] and tries("a", PASSWORD) == 429
    token = gate.sign_in("b", PASSWORD)
    assert [tries(str(who), "guess") for who in range(46)] == [401] * 45 + [429]
    assert code_of(lambda: gate.require(token)) == 200
    now_s = access.GUESSING_S
    assert tries("a", PASSWORD) == 200
    now_s = access.TOKEN_S
    assert code_of(lambda: gate.require(token)) == 401


def test_the_command_sets_a_password_that_no_backup_log_or_file_holds(tmp_path, monkeypatch, capsys, caplog):
    def command(typed, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
        return main(["password", str(settings), *words])

    (settings := tmp_path / "node.toml").write_text(SETTINGS)
    file, gate = tmp_path / "node-state" / password.FILE_NAME, Access(tmp_path / "node-state", False)
    assert command("short") == 2 and [finding.level for finding in check_page(load_settings(settings))] == ["warning"]
    assert command(PASSWORD) == 0 and file.stat().st_mode & 0o077 == 0 and not list(check_page(load_settings(settings)))
    assert code_of(lambda: gate.require("")) == code_of(lambda: gate.sign_in("a", PASSWORD.upper())) == 401
    token = gate.sign_in("a", "correct ho\u0308rse")
    assert main(["backup", str(tmp_path / "node.zip"), "--settings", str(settings)]) == 0
    assert zipfile.ZipFile(io.BytesIO((tmp_path / "node.zip").read_bytes())).namelist() == [
        "settings/node.toml",
        "backup.json",
    ]
    assert "correct" not in (file.read_text() + str(capsys.readouterr()) + caplog.text).lower()
    assert command("another one") == 0 and code_of(lambda: gate.require(token)) == 401
    file.write_bytes(b"\xff")
    assert code_of(lambda: gate.require("")) == code_of(lambda: gate.sign_in("a", "")) == 401
    assert command("", "--remove") == 0 and code_of(lambda: gate.require("")) == 200


@pytest.mark.parametrize(
    ("address", "names", "needed"),
    [("127.0.0.1", (), False), ("::1", (), False), ("127.0.0.1", ("saw.example",), True), ("::", (), True)],
)
def test_only_loopback_with_no_proxy_does_without_a_password(address, names, needed):
    assert password.is_needed(address, names) is needed


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_the_network"),
    [
        *((host, True, True) for host in ("localhost:8080", "127.0.0.1", "[::1]:80", "Saw.Mill.Example.:1")),
        *((host, False, True) for host in ("192.168.1.5:8080", "[fe80::1]", "saw", "saw.local:8080", "a.home.arpa")),
        *(
            (host, False, False)
            for host in ("a.example", "localhost.a.example", "127.0.0.1.a.example", "a@localhost", "")
        ),
    ],
)
def test_the_host_names_that_are_answered(host, on_loopback, on_the_network):
    async def is_answered(loopback):
        transport = httpx.ASGITransport(Guard(Response(), loopback, ["saw.mill.example"]))  # It opens no socket.
        async with httpx.AsyncClient(transport=transport) as client:
            response = await client.get("http://localhost/", headers={"Host": host})
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        return response.status_code == 200

    assert [asyncio.run(is_answered(loopback)) for loopback in (True, False)] == [on_loopback, on_the_network]
