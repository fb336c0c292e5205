import contextlib
import html
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest

from edge.board import Defect
from edge.cutting.optimiser import plan
from edge.journal.writer import Journal
from edge.machines.saw_queue import Step
from edge.machines.saw_station import SawView
from edge.recipe import load_recipe
from edge.record import Record
from edge.web import live_page
from edge.web.live_page import LivePage
from edge.web.settings import PageSettings
from edge.web.view import NodeView
from tests.support.browser import HOSTILE, browse

FRAME = np.random.default_rng(0).integers(0, 256, (480, 800, 3), np.uint8)


class Node:
    def __init__(self, folder):
        self.asked, self.frames, self.journal = 0, {"top": FRAME, "left": FRAME[:64]}, Journal(folder)
        self.saw = None
        self.page = LivePage(PageSettings().host, 0, self.journal, self.status)
        self.address = urlsplit(self.page.url).hostname, urlsplit(self.page.url).port

    def status(self):
        self.asked += 1
        return NodeView(
            HOSTILE, "online", HOSTILE, [HOSTILE], {"boards": 1234, "frames": 987}, self.frames, saw=self.saw
        )

    def add(self, board_id):
        recipe, defects = load_recipe("softwood"), (Defect("dead_knot", (10, 900, 32, 920), 300, 0.9),)
        stain = Defect("rot", (0, 100, 50, 200), 5000, 0.6, why_rejected="water_stain")
        cuts = plan(defects, 1900, 150, recipe)
        fields = {"defects": defects, "rejected": (stain,), "pieces": cuts.pieces, "cuts_mm": cuts.cuts_mm}
        record = Record(source=HOSTILE, status="ok", board_id=board_id, length_mm=1900, width_mm=150, **fields)
        ticket = self.journal.add(record, recipe, FRAME)
        assert self.journal.flush()
        return ticket

    def get(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(*self.address, timeout=30)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    node.page.close()
    node.journal.close()


def test_a_browser_shows_state_camera_boards_and_silence_with_names_as_text(node):
    node.add(41)
    with browse(node.page.url) as tab:
        tab.wait_for("document.querySelector('.board') && document.getElementById('whole').naturalWidth == 640")
        shown = tab.html()
        node.add(42)
        tab.wait_for("document.querySelector('.board h3').textContent.endsWith('board 42')")
        assert tab.html().count("<article") == 2
        node.page.close()
        tab.wait_for("!document.getElementById('silent').hidden")
        assert tab.console  # The failed request, which also shows that the console is being heard.
    assert shown.count(html.escape(HOSTILE, quote=False)) == 5  # title, name, recipe, alarm, board
    expected = "board 41", "dead knot: 22 mm across (A allows 15)", "water stain", "Sharpness", "/camera.jpg?", "987"
    assert all(words in shown for words in expected)
    assert 'class="alarm bad" hidden' in shown


def test_the_list_follows_the_journal_and_stays_short(node, monkeypatch):
    monkeypatch.setattr(live_page, "FRESH_S", 0)
    node.frames = {}
    tickets = [node.add(board_id) for board_id in range(12)]
    before = json.loads(node.get("/state")[1])
    node.journal.update(tickets[-1], delivery="unconfirmed")
    after = json.loads(node.get("/state")[1])
    assert len(after["boards"]) == 8 and after["boards"][1:] == before["boards"][1:] and after["cameras"] == []
    assert b"unconfirmed" in node.get(after["boards"][0])[1] and node.get(before["boards"][0]) == (200, b"")


def test_it_is_read_only_and_on_loopback(node):
    assert node.address[0] == "127.0.0.1"
    assert [node.get("/", method)[0] for method in ("GET", "POST", "PUT", "DELETE")] == [200, 501, 501, 501]
    assert node.get("/../journal.sqlite")[0] == 404
    assert (node.get("/", Host="localhost:9000")[0], node.get("/", Host="mill.example")[0]) == (200, 403)
    with pytest.raises(OSError, match="in use"):
        LivePage(*node.address, node.journal, node.status)


def test_twenty_clients_and_a_silent_one_cost_the_node_no_more_than_one(node):
    began_s = time.monotonic()
    with socket.create_connection(node.address), ThreadPoolExecutor(20) as clients:
        statuses = [status for status, _ in clients.map(node.get, ["/state"] * 100)]
    assert statuses == [200] * 100
    assert node.asked <= (time.monotonic() - began_s) / live_page.FRESH_S + 1


def test_clients_that_never_finish_their_request_lock_nobody_out(node):
    with contextlib.ExitStack() as stack:
        for _ in range(3 * live_page.MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection(node.address)).sendall(b"GET / HTTP/1.0\r\nAccept: ")
        assert [node.get(path)[0] for path in ("/", "/state")] == [200, 200]


def test_the_next_board_at_the_saw_is_shown_by_picture_and_length_and_nothing_can_be_pressed(node):
    first, second = node.add(7), node.add(8)
    node.saw = SawView(Step.CONFIRM, 2, HOSTILE, True, first.record, first.jpeg, 1900, 2)
    with browse(node.page.url) as tab:
        tab.wait_for("document.querySelector('#next image')")
        shown = tab.run("document.getElementById('saw').innerText")
        assert "Board 7 · 74 13/16 in" in shown and "Press Confirm" in shown and "board 7" in shown
        assert not tab.run("document.querySelector('#saw button, #saw form, #saw a')")
        node.saw = SawView(Step.CUT, 1, "", False, second.record, second.jpeg, 1900, 2)
        tab.wait_for("document.getElementById('steps').innerText.includes('Board 8 · 1900 mm')")
        assert "board 8" in tab.run("document.getElementById('next').innerText") and "Make cut 1 of 2" in tab.html()
