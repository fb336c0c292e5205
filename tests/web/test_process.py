"""The page's process beside a node."""

import contextlib
import multiprocessing
import os
import re
import signal
import time
from pathlib import Path

import httpx

from edge.commission.doctor.system_checks import check_address
from edge.node.page import process
from firmware_io import commands as c
from tests.support.broker import Mosquitto, subscriber
from tests.support.nodes import started, write_settings
from tests.support.page import running_page, small_board
from tests.support.waiting import eventually


def test_a_real_node_has_a_page_and_a_feed_that_end_with_it(tmp_path):
    board = small_board(2, 600)
    with contextlib.ExitStack() as stack:
        port = int(os.environ.get("SAWLINE_TEST_BROKER_PORT", 0)) or stack.enter_context(Mosquitto(tmp_path)).port
        heard, feed = (
            stack.enter_context(subscriber(port)),
            f'mqtt = {{ host = "127.0.0.1", port = {port}, tls = false }}',
        )
        node = stack.enter_context(started("run", write_settings(tmp_path, *board.faces, board.mm_per_px, feed, True)))
        url = re.search(r"http://127\.0\.0\.1:(\d+)/", node.said)
        eventually(lambda: heard["board"] and heard["state"], 60)
        with httpx.Client(base_url=url[0], trust_env=False, timeout=60) as http:
            status = http.get("api/status").json()
            assert "<html" in http.get("").text
            assert (status["feed"], status["name"]) == ("", heard["state"][-1]["name"])
            assert http.get("api/boards").json()["boards"][0]["board_id"] == heard["board"][-1]["board_id"] == 1
        children = [
            int(pid) for task in Path(f"/proc/{node.pid}/task").glob("*/children") for pid in task.read_text().split()
        ]
        (page,) = [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        assert os.getpriority(os.PRIO_PROCESS, page) >= 10 and "llvmlite" not in Path(f"/proc/{page}/maps").read_text()
        node.kill()
        assert "Traceback" not in node.communicate(timeout=30)[1]  # It returns when the page has ended too.
    eventually(lambda: check_address("page", "127.0.0.1", int(url[1])).level == "ok")


def test_a_page_that_hangs_is_replaced_and_a_controller_takes_the_recipe_back(tmp_path, monkeypatch):
    with running_page(tmp_path, choose_recipe=True) as page:
        page.send("PUT", "recipe", {"name": "softwood"})
        (hung,) = multiprocessing.active_children()
        os.kill(hung.pid, signal.SIGSTOP)
        with monkeypatch.context() as impatient:
            impatient.setattr(process, "HUNG_S", 0)
            time.sleep(3 * process.VIEW_EVERY_S)
            assert page.run(1)[0].recipe == "softwood"
            eventually(lambda: not Path(f"/proc/{hung.pid}").exists())
        page.do(lambda: page.virtual.node.handler.execute(c.SelectRecipe(1)))
        page.wait(0.3)
        assert (
            httpx.put(f"{page.url}api/recipe", json={"name": "softwood"}, trust_env=False, timeout=60).status_code
            == 409
        )
        assert page.get("status")["recipe"]["name"] == "clear-blanks"
