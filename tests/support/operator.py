"""What a person does on the page, for the browser tests."""

import contextlib

import numpy as np
from playwright.sync_api import expect

from edge.simulator.line import InputBoard
from edge.synthetic.defects import Knot, knot
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM

PASSWORD = "correct hörse"


def flawed_board():
    """Its first knot costs a grade, and its second is cut out, with room for a network to measure them otherwise."""
    board = render_board(3, length_mm=2600, width_mm=150, clear=True)
    x0, y0, x1, y1 = board.board_px
    face = board.bgr[y0:y1, x0:x1]
    for along_mm, radius_mm in (400, 14), (1600, 30):
        at = Knot("dead_knot", (x1 - x0) / 2, along_mm / PIXEL_MM[1], radius_mm)
        knot(face, np.ones(face.shape[:2], bool), np.random.default_rng(0), at)
    return InputBoard([board.bgr], PIXEL_MM)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).tap()


def answer(page, name):
    press(page.get_by_role("dialog"), name)


def go(page, screen):
    page.get_by_role("navigation").get_by_role("link", name=screen).tap()


def done(page, words):
    """The page says that this change was made."""
    expect(page.locator("#toast")).to_contain_text(words)


def undo(page):
    said = page.inner_text("#toast span")
    press(page.locator("#toast"), "Undo")
    expect(page.locator("#toast span")).not_to_have_text(said)


def sign_in(page):
    page.get_by_label("Password").fill(PASSWORD)
    answer(page, "Sign in")


def refused(page, status):
    """Chromium writes each refused request to the console."""
    assert [f"status of {status}" in message for message in page.console] == [True]
    page.console.clear()


@contextlib.contextmanager
def stalled_network(page):
    """Requests for the status neither fail nor are answered."""
    held = []
    page.route("**/api/status?*", lambda route: held.append(route))
    yield
    for route in held:
        route.continue_()
    page.unroute_all()


def swipe(page, *fingers):
    """Each finger goes from one point of the screen to another."""
    session = page.context.new_cdp_session(page)
    for kind, share in ("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1):
        points = [{"x": x0 + share * (x1 - x0), "y": y0 + share * (y1 - y0)} for (x0, y0), (x1, y1) in fingers]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise(requestAnimationFrame)")


def corners(element):
    """Unlike Playwright's own box, this leaves out the width of an outline's stroke."""
    box = element.evaluate("element => element.getBoundingClientRect().toJSON()")
    return (box["x"], box["y"]), (box["x"] + box["width"], box["y"] + box["height"])


def middle(element):
    (x0, y0), (x1, y1) = corners(element)
    return (x0 + x1) / 2, (y0 + y1) / 2


def in_view_mm(page):
    """Left, top, width and height of the close view."""
    return [float(mm) for mm in page.locator(".bv-stage > svg").first.get_attribute("viewBox").split()]
