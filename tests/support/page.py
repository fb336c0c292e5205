"""A simulated node with its real page process. It idles until a test lays boards."""

import contextlib
import io
import itertools
import logging
import queue
import re
import threading
import time
import zipfile
from concurrent.futures import Future

import httpx
from msgspec.structs import replace

from edge.node.page.settings import PageSettings
from edge.node.service import page_and_edits
from edge.node.settings import fitted_to_saw
from edge.recipe import load_recipe
from edge.simulator.line import InputBoard, Layout, Line, virtual_settings
from edge.simulator.shop.virtual_shop import VirtualShop
from edge.simulator.virtual_node import BoardAtNode
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.web.password import set_password
from tests.support.saw_rig import pusher_settings
from tests.support.waiting import eventually

_IDLE_STEP_S = 0.04  # of real time, in which the simulated clock makes one step


def small_board(seed, length_mm=1300):
    return InputBoard([render_board(seed, length_mm=length_mm, width_mm=75).bgr], PIXEL_MM)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


class RunningPage:
    """`line` or `shop` belongs to a thread of its own: reach it through `do`."""

    def __init__(self, folder, stack, controller, pusher, orders, recipes, page, mqtt):
        self.state, self.line, self.shop = folder / "state", None, None
        self.state.mkdir(exist_ok=True)
        if orders:
            (folder / "orders.csv").write_text(orders, encoding="utf-8")
        order_list, loaded = str(folder / "orders.csv") if orders else "", [load_recipe(name) for name in recipes]
        if controller:
            self.line = Line(Layout(orders=order_list, thickness_mm=25), loaded[0], self.state)
            self.virtual = self.line.nodes[0]
            self.virtual._recipes = loaded
        else:
            saw = pusher_settings("tigerstop", self.state) if pusher else None
            settings = virtual_settings(state=str(self.state), orders=order_list, pusher=saw)
            self.shop = VirtualShop(settings, [fitted_to_saw(recipe, settings) for recipe in loaded])
            self.virtual = self.shop.node
        self.virtual.settings = replace(self.virtual.settings, page=page, mqtt=mqtt)
        stack.enter_context(contextlib.closing(self.line or self.shop)).start_up(PIXEL_MM)
        self._jobs, self._seeds = queue.Queue(), itertools.count(1)
        with _logged("edge.node.page.process") as said:
            stack.enter_context(page_and_edits(self.virtual.settings, self.virtual.journal, lambda: self.virtual.node))
        self.port = int(re.search(r":(\d+)/", said.getvalue())[1])
        self.url = f"http://127.0.0.1:{self.port}/"
        self.http = stack.enter_context(httpx.Client(base_url=f"{self.url}api", trust_env=False, timeout=120))
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self._jobs.put, None)

    def do(self, work):
        self._jobs.put((work, done := Future()))
        return done.result()

    def run(self, boards=1, inject=None):
        """Take boards, or so many new ones, past the camera. At a pusher they then wait. Gives their records."""
        boards = [small_board(next(self._seeds)) for _ in range(boards)] if isinstance(boards, int) else boards
        records = self.do(lambda: self._run(boards, inject))
        assert self.virtual.journal.flush(30)
        return records

    def wait(self, seconds):
        """By the node's clock."""
        self.do(lambda: self._pass(seconds))

    def person(self, script):
        """Have the person at the saw do this, such as `page.shop.bench.sawyer.arm()`."""
        self.do(lambda: self.shop.bench.begin(script))
        while self.do(lambda: script in self.shop.bench._due_s):
            self.wait(0.2)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def send(self, method, path, body=None, code=200, **more):
        response = self.http.request(method, path, json={} if body is None else body, **more)
        assert response.status_code == code, response.text
        return response.json()

    def upload(self, data, name="spruce.zip", code=200):
        response = self.http.post(
            "taught", params={"name": name}, content=data, headers={"Content-Type": "application/zip"}
        )
        assert response.status_code == code, response.text
        return response.json()

    def status_when(self, check):
        return eventually(lambda: (check(status := self.get("status")) and status) or time.sleep(0.1), 60)

    def _run(self, boards, inject):
        if self.line:
            return [outcome.records[-1] for outcome in self.line.run(boards, inject)]
        if not self.shop.bench:
            return [outcome.record for outcome in self.shop.run(boards)]
        conveyor = self.virtual.conveyor
        laid = [BoardAtNode(conveyor.lay_board(board.faces[0], {}), board.faces[0]) for board in boards]
        self.virtual.boards += laid
        while conveyor.position_mm < conveyor.end_mm + 600:
            self._pass(0.1)
        return [at_node.record(self.virtual.loaded) for at_node in laid]

    def _pass(self, seconds):
        clock = self.line or self.shop
        end_ns = clock.now_ns + seconds * 1e9
        while clock.now_ns < end_ns:
            list(self.line._step() if self.line else self.shop.step())

    def _work(self):
        while True:
            try:
                if not (job := self._jobs.get(timeout=_IDLE_STEP_S)):
                    return
            except queue.Empty:
                self._pass(0.02)
                continue
            try:
                job[1].set_result(job[0]())
            except BaseException as error:
                job[1].set_exception(error)


@contextlib.contextmanager
def running_page(
    folder,
    *,
    controller=True,
    pusher=False,
    password="",
    orders="",
    recipes=("clear-blanks", "softwood"),
    mqtt=None,
    **page,
):
    """With a `pusher` there is no controller. `orders` is the text of a CSV file, and `page` has keys of [page]."""
    if password:
        set_password(folder / "state", password)
    with contextlib.ExitStack() as stack:
        settings = PageSettings(port=0, **page)
        running = RunningPage(folder, stack, controller and not pusher, pusher, orders, recipes, settings, mqtt)
        running.status_when(lambda status: not status["alarms"])
        yield running


@contextlib.contextmanager
def _logged(name):
    logger, handler = logging.getLogger(name), logging.StreamHandler(said := io.StringIO())
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield said
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
