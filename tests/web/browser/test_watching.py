"""The state, the first screen, alarms and the camera."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from firmware_io import commands as c
from tests.support.browser import HOSTILE
from tests.support.operator import done, go, press, stalled_network
from tests.support.page import small_board

SMALLEST_TARGET_PX = 52
# Gives what can be pressed and is too small, and what makes the page wider than the screen.
MISFITS = """least => [
    ...[...document.querySelectorAll('a, button, input, select, summary')].filter(each => {
        const {width, height} = each.getBoundingClientRect();
        return each.checkVisibility() && Math.min(width, height) < least;
    }),
    ...[document.documentElement].filter(root => root.scrollWidth > root.clientWidth),
].map(each => each.outerHTML.slice(0, 100))"""


def state(page):
    return page.locator("#words b")


def number_in(element):
    return float(re.sub(r"[^\d.]", "", element.inner_text()))


def test_the_first_screen_gives_the_nodes_own_figures(page, line):
    page.goto(line.url)
    expect(state(page)).to_have_text("Cutting")
    figures, (order,) = line.get("shift")["figures"], line.get("status")["orders"]
    shown = [number_in(page.locator(".tile > b").nth(place)) for place in range(4)]
    assert shown[:2] == [figures["boards"], round(figures["volume_m3"], 2)]
    assert shown[2:] == pytest.approx([figures["value"], figures["yield_percent"]], abs=0.5)
    expect(page.locator(".legend .chip")).to_have_text([grade["grade"] for grade in figures["grades"]])
    expect(page.locator(".order-row")).to_contain_text(HOSTILE)
    expect(page.locator(".order-row")).to_contain_text(f"{500 - order['made']} to go")


def test_the_last_board_follows_the_line_until_it_is_touched(page, line):
    page.goto(line.url)
    title = page.locator(".last-board h3")
    (first,) = line.run([small_board(4, 700)])
    expect(title).to_have_text(f"Last: board {first.board_id}")
    page.locator(".bv-strip").tap()
    (second,) = line.run([small_board(5, 700)])
    expect(page.locator(".board-row .name b").first).to_have_text(str(second.board_id))
    expect(title).to_have_text(f"Held: board {first.board_id}")
    expect(page.locator(".bv-stage")).to_be_visible()
    press(page, "Follow the line")
    expect(title).to_have_text(f"Last: board {second.board_id}")
    page.get_by_role("link", name="Examine").tap()
    expect(page.locator("board-viewer[open] h3")).to_have_text(f"Board {second.board_id}")


def test_it_says_why_nothing_is_cut(page, line):
    page.goto(line.url)
    line.do(lambda: line.virtual.node.handler.execute(c.SetShadow(True)))
    expect(page.locator("#words")).to_contain_text(re.compile("Not cutting.*shadow mode"))
    line.do(lambda: line.virtual.node.handler.execute(c.SetShadow(False)))
    expect(state(page)).to_have_text("Cutting")


def test_a_node_that_hangs_is_not_shown_as_cutting_and_its_picture_is_old(page, line):
    page.goto(f"{line.url}#/camera")
    expect(state(page)).to_have_text("Cutting")
    expect(page.locator(".sharpness")).to_contain_text("best")
    assert number_in(page.locator(".sharpness b")) > 0 and page.locator(".pictures:not(.old) img").count() == 2
    page.locator(".aim").tap()
    assert page.locator(".aim").bounding_box()["width"] > page.locator(".middle").bounding_box()["width"]
    with ThreadPoolExecutor() as beside:
        beside.submit(line.do, (woken := threading.Event()).wait)
        try:
            expect(state(page)).to_have_text("No contact")
            expect(page.locator("main")).to_contain_text(re.compile(r"This picture is \d+ s old"))
            assert page.inner_text(".sharpness b") == "\N{EN DASH}"
            press(page, "Forget the best")
            expect(page.locator(".sharpness")).not_to_contain_text("best")
        finally:
            woken.set()
    expect(state(page)).to_have_text("Cutting")


def test_a_network_that_stalls_is_not_shown_as_cutting(page, line):
    page.goto(line.url)
    expect(state(page)).to_have_text("Cutting")
    with stalled_network(page):
        expect(state(page)).to_have_text("No contact")
        expect(page.locator("main .live")).to_have_css("opacity", "0.4")
    expect(state(page)).to_have_text("Cutting")


def test_a_tablet_that_sleeps_does_not_wake_to_an_old_state(page, line):
    page.goto(line.url)
    expect(state(page)).to_have_text("Cutting")
    said = page.evaluate("""() => [true, false].map(hidden => {
        const nowMs = Date.now() + (hidden ? 0 : 3600000);
        Date.now = () => nowMs;
        Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});
        document.dispatchEvent(new Event('visibilitychange'));
        return document.querySelector('#words b').textContent;
    })""")
    assert said == ["No contact", "No contact"]


def test_an_alarm_stays_in_sight_says_what_to_do_and_can_be_cleared(page, line):
    page.goto(f"{line.url}#/boards/1")
    trimmer = line.line.wirings[-1].master
    trimmer.mute += 1
    (lost,) = line.run([small_board(6, 700)])
    trimmer.mute -= 1
    line.wait(1)
    alarm = page.locator("#alarms .alarm")
    expect(alarm).to_have_text([re.compile("cuts were lost.*check the controller's cable")])
    page.locator(".bv-defects").first.scroll_into_view_if_needed()
    expect(alarm).to_be_in_viewport()
    press(alarm, "Clear")
    done(page, "lear")
    expect(alarm).to_have_count(0)
    go(page, "Alarms")
    expect(page.locator(".log")).to_contain_text("cuts were lost")
    go(page, "Now")
    expect(page.locator(".last-board h3")).to_have_text(f"Last: board {lost.board_id}")
    expect(page.locator(".last-board .bv-verdict")).to_have_class(re.compile("bad"))


def test_the_theme_follows_the_tablet_until_one_is_chosen(page, line):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{line.url}#/changes")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    press(page, "Light or dark")
    page.reload()
    expect(state(page)).to_have_text("Cutting")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_every_screen_fits_an_upright_tablet_and_a_gloved_finger_and_asks_only_the_node(page, line):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 768, "height": 1024})
    screens = {"now": ".bv-strip", "boards": ".board-row", "boards/1": ".bv-stage", "orders": ".order-row"}
    for screen, part in (screens | {"recipe": ".prices", "alarms": "dd", "camera": "img", "changes": ".panel"}).items():
        page.goto(f"{line.url}#/{screen}")
        page.locator(f"main {part}").first.wait_for()
        assert page.evaluate(MISFITS, SMALLEST_TARGET_PX) == []
    assert [url for url in asked if not url.startswith(line.url)] == []
