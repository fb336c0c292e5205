"""The JSON interface of a node with a controller."""

import http.client
import multiprocessing
import socket
import time

import cv2
import numpy as np
import pytest

from edge.files.shipped import TABLES
from firmware_io import commands as c
from tests.support.page import running_page, small_board, zipped
from tests.support.waiting import eventually

HOSTILE = "=<script>x</script>"
ORDERS = f"order,grade,length_mm,quantity\n{HOSTILE},CLEAR,200,1000\n"
TAUGHT = 'format = 1\nextends = "clear-blanks"\nmargin_mm = 11\ndetect.crack.confidence = 0.99\n'


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with running_page(tmp_path_factory.mktemp("line"), orders=ORDERS) as page:
        page.first = page.run(3)
        yield page


def undo(page, change, code=200):
    return page.send("POST", f"changes/{change['id']}/undo", code=code)


def test_the_status_and_the_figures_agree_with_what_was_cut(page):
    status = page.status_when(lambda status: status["last_board"] == 3 and not status["orders"][0]["coming"])
    assert (status["cutting"], status["why_not"], status["recipe"]["name"]) == (True, "", "clear-blanks")
    found = page.get("boards")["boards"]
    assert found[0]["number"] == status["last_board"] and status["orders"][0]["order"] == HOSTILE
    assert page.get("boards", board_id=page.first[0].board_id)["boards"][0]["value"] == page.first[0].value
    assert "no 'id'" in page.http.get("figures", params={"id": 1}).json()["error"]
    figures = page.get("figures")
    assert figures["value"] == pytest.approx(sum(board["value"] for board in found)) and figures["value"] > 0
    assert page.get("shift", at_s=found[0]["time_s"])["figures"]["boards"] >= 1
    assert HOSTILE in page.get("choices")["order"]


def test_a_board_comes_with_its_pictures_and_neighbours(page):
    board = page.get("boards/2")
    assert (board["previous"], board["next"], board["record"]["board_id"]) == (1, 3, page.first[1].board_id)
    for name in "overview", "top":
        assert cv2.imdecode(np.frombuffer(page.http.get(f"boards/2/{name}.jpg").content, np.uint8), 1).std() > 5
    assert page.http.get("boards/2/left.jpg").status_code == 204


@pytest.mark.parametrize(
    ("path", "code"),
    [
        *(("boards/999", 404), (f"boards/{10**30}", 404), ("boards/1/x.jpg", 404), ("cameras/left", 404)),
        *(("nothing", 404), ("boards?limit=0", 400), ("boards?board_id=x", 400), ("shift?at_s=nan", 400)),
        ("../viewer/%2e%2e/__init__.py", 404),
    ],
)
def test_a_wrong_address_gets_a_sentence(page, path, code):
    response = page.http.get(path)
    assert response.status_code == code and response.json()["error"]


def test_the_status_says_why_nothing_is_cut(page):
    page.do(lambda: page.virtual.node.handler.execute(c.SetShadow(True)))
    assert "shadow mode" in page.status_when(lambda status: not status["cutting"])["why_not"]
    page.do(lambda: page.virtual.node.handler.execute(c.SetShadow(False)))
    page.do(page.line.stop_controller)
    page.wait(2.5)
    status = page.status_when(lambda status: status["why_not"] == "The controller is silent.")
    assert all(alarm["stops_cutting"] and alarm["advice"] and not alarm["can_clear"] for alarm in status["alarms"])
    page.do(page.line.start_controller)
    page.status_when(lambda status: status["cutting"])


def test_an_alarm_between_two_polls_is_in_the_history(page):
    plug = page.line.wirings[0].nodes[0]

    def unplug_briefly():
        page._pass(2)
        plug.unplugged += 1
        page._pass(0.1)
        plug.unplugged -= 1
        page._pass(3)

    page.do(unplug_briefly)
    alarm = eventually(lambda: [a for a in page.get("alarms")["alarms"] if a["code"] == "port" and a["until_s"]])[0]
    assert 0 <= alarm["until_s"] - alarm["since_s"] < 2 and "Plug" in alarm["advice"] and not alarm["on"]


def test_clearing_leaves_the_controllers_bit_and_the_next_loss_shows(page):
    def lose_a_result():
        page.line.wirings[-1].master.mute += 1
        page.run([small_board(1, 500)])
        page.line.wirings[-1].master.mute -= 1
        page.wait(1)
        page.status_when(
            lambda status: [(a["code"], a["can_clear"]) for a in status["alarms"]] == [("result_lost", True)]
        )

    page.send("POST", "alarms/clear", code=409)
    lose_a_result()
    change = page.send("POST", "alarms/clear")
    assert page.get("status")["alarms"] == [] and c.Alarm.RESULT_LOST in page.virtual.node.handler.active_alarms()
    undo(page, change)
    assert len(page.get("status")["alarms"]) == 1
    page.send("POST", "alarms/clear")
    lose_a_result()
    page.send("POST", "alarms/clear")


def test_the_controller_keeps_the_choice_of_recipe(page):
    assert "controller" in page.send("PUT", "recipe", {"name": "softwood"}, 409)["error"]
    status = page.get("status")
    assert status["recipe"]["name"] == "clear-blanks" and list(status["locked"]) == ["recipe"]


def test_a_preview_of_prices_is_what_the_node_then_does(page):
    page.send("PUT", "orders", {"orders": []})
    old, new = page.get("recipes")["recipes"][0], {"grades": {"CLEAR": 333}}
    shown = page.send("POST", "recipes/clear-blanks/prices/preview", new)
    assert page.get("recipes")["recipes"][0] == old and shown["after"]["value"] > shown["before"]["value"]
    change = page.send("PUT", "recipes/clear-blanks/prices", new | {"version": old["version"]})
    assert f"CLEAR from {old['grades']['CLEAR']:g} to 333" in change["text"] and change["who"] == "127.0.0.1"
    page.send("PUT", "recipes/clear-blanks/prices", {"grades": {"CLEAR": 1}, "version": old["version"]}, 409)
    foretold = next(board for board in shown["largest"] if board["number"] <= 3)  # Its number was its seed.
    (record,) = page.run([small_board(foretold["number"])])
    assert record.value == foretold["after"]
    assert record.trimmer_cuts_mm == record.cuts_mm and record.recipe_version != old["version"]
    undo(page, change)
    undo(page, change, 409)
    assert page.get("recipes")["recipes"][0] == old
    undo(page, page.get("changes")["changes"][2])
    assert page.get("orders")["orders"][0]["made"] > 0


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("recipes/clear-blanks/prices", {"grades": {"Z": 1}}, "no grade 'Z'"),
        ("recipes/clear-blanks/prices", {"grades": {"CLEAR": -1}}, ">= 0"),
        ("recipes/clear-blanks/prices", {"prices": [{"grade": "Z", "per_m": 1}]}, "no grade 'Z'"),
        ("recipes/clear-blanks/taught", {"id": "../node"}, "not on this node"),
        ("orders", {"orders": [{"order": "x", "grade": "Z", "length_mm": 400, "quantity": 1}]}, "Row 1"),
        ("orders", {"orders": [{"order": "x", "grade": "A", "length_mm": 4, "quantity": 1}]}, "length_mm"),
        ("orders", {"orders": [{"order": "x", "grade": "A", "length_mm": 400, "quantity": 1, "width": 9}]}, "width"),
        ("batch", {"name": "a\x1b"}, "control"),
        ("batch", [], "wrong"),
    ],
)
def test_a_bad_change_says_why_and_is_not_logged(page, path, body, cause):
    log = page.get("changes")
    assert cause in page.send("PUT", path, body, 400)["error"] and page.get("changes") == log


def test_orders_from_a_spreadsheet_are_previewed_and_then_cut(page):
    text = "order;grade;length_mm;quantity;price\npegs;clear;300;2;1,12\n"
    rows = page.http.post("orders/read", content=text, headers={"Content-Type": "text/csv"}).json()["orders"]
    rows[0]["price"] = 1.125
    shown = page.send("POST", "orders/preview", {"orders": rows})
    assert [(row["order"], bool(row["before"]), row["after"]) for row in shown["orders"]] == [
        ("pegs", False, 2),
        (HOSTILE, True, 0),
    ]
    page.send("PUT", "orders", {"orders": rows, "version": "other"}, 409)
    change = page.send("PUT", "orders", {"orders": rows, "version": page.get("orders")["version"]})
    pieces = [piece for record in page.run(list(map(small_board, (1, 2, 3)))) for piece in record.pieces]
    assert {(piece.order, piece.value) for piece in pieces if piece.order} == {("pegs", 1.125)}
    undo(page, change)
    assert page.get("orders")["orders"][0]["order"] == HOSTILE


def test_a_taught_recipe_is_tried_loaded_and_left_again(page):
    files = {"spruce/spruce.toml": TAUGHT, "spruce/softwood.net": (TABLES / "softwood.net").read_bytes()}
    taught, old = page.upload(zipped(files | {"__MACOSX/spruce/._spruce.toml": "x"})), page.get("status")["recipe"]
    assert page.get("taught")["taught"] == [taught] and taught["name"] == "spruce"
    upload = page.get("changes")["changes"][0]
    tried = page.send("POST", "recipes/clear-blanks/taught/preview", taught)
    assert tried["boards"] >= 3 and "other rules for cutting: margin_mm." in tried["note"]
    page.send("PUT", "recipes/clear-blanks/taught", taught)
    now = page.get("status")["recipe"]
    assert (now["name"], now["taught"]) == ("clear-blanks", "spruce")
    assert page.run(1)[0].recipe_version == now["version"] != old["version"]
    undo(page, upload, 409)
    assert "rely on the grades" in page.send("PUT", "recipes/softwood/taught", taught, 400)["error"]
    page.send("PUT", "recipes/clear-blanks/taught", {"id": ""})
    undo(page, upload)
    assert page.get("status")["recipe"] == old and page.get("taught")["taught"] == []


def test_a_recipe_whose_network_is_damaged_is_not_kept(page):
    assert "softwood.net" in page.upload(zipped({"x.toml": TAUGHT, "softwood.net": b"junk"}), code=400)["error"]
    assert page.get("taught")["taught"] == []


def test_corrections_are_logged_and_undone(page):
    def said():
        return [correction["says"] for correction in page.get("boards/1")["corrections"]]

    missed = page.send(
        "POST", "boards/1/corrections", {"says": "missed", "kind": "resin", "box_px": [99, 99, 150, 150]}
    )
    page.send("POST", "boards/1/corrections", {"says": "no_defect", "defect": 9999}, 400)
    assert said() == ["missed"] and "resin was missed" in missed["text"]
    taken_back = page.send("DELETE", f"boards/1/corrections/{page.get('boards/1')['corrections'][0]['id']}")
    assert said() == []
    again = undo(page, taken_back)
    assert said() == ["missed"]
    undo(page, again)
    assert said() == []


def test_boards_are_recorded_under_their_batch(page):
    change = page.send("PUT", "batch", {"name": HOSTILE})
    page.run(1)
    undo(page, change)
    assert page.get("figures", batch=HOSTILE)["boards"] == 1 and page.get("status")["batch"] == ""


def test_a_dead_cameras_picture_is_marked_as_old(page):
    assert eventually(lambda: page.get("cameras/top")["live"])
    assert page.http.get("cameras/top/focus.jpg").content[:2] == page.http.get("cameras/top/view.jpg").content[:2]
    assert not page.do(lambda: time.sleep(3) or page.get("cameras/top"))["live"]  # No frame comes meanwhile.


def test_stalled_connections_keep_nobody_out(page):
    starts = b"", b"GET /api/sta", b"PUT /api/batch HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    stalled = []
    try:
        for number in range(600):
            stalled.append(socket.create_connection(("127.0.0.1", page.port), 30))
            stalled[-1].sendall(starts[number % 3] + b"Content-Length: 9\r\n\r\n{" * (number % 3 == 2))
        stalled.append(fresh := http.client.HTTPConnection("127.0.0.1", page.port, timeout=30))
        fresh.request("GET", "/api/status")
        assert fresh.getresponse().status == 200
    finally:
        for connection in stalled:
            connection.close()


def test_a_crash_of_the_page_costs_no_board_and_it_comes_back(page):
    (process,) = multiprocessing.active_children()
    process.kill()
    (record,) = page.run(1)
    assert record.trimmer_cuts_mm == record.cuts_mm and record.delivery == "acknowledged"
    assert page.get("boards")["boards"][0]["board_id"] == record.board_id
