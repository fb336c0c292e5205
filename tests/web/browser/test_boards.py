"""Finding a board, looking at it, and correcting it."""

import re

import pytest
from playwright.sync_api import expect

from edge.cli import main
from edge.journal.corrections import read_corrections
from edge.journal.working_pictures import read_layouts
from tests.support.browser import HOSTILE
from tests.support.operator import answer, corners, done, in_view_mm, middle, press, swipe, undo
from tests.support.page import small_board

OUTLINE_MARGIN_MM = 1.5


@pytest.fixture
def viewer(page, line):
    page.goto(f"{line.url}#/boards/1")
    page.locator(".bv-stage").wait_for()
    return page


def chosen_outline(page):
    return page.locator(".bv-stage .mark.halo").first


def go_to_reason(page, record):
    """Gives the index of the defect that the first reason names."""
    page.locator("li:not(.waste) .bv-reason").first.tap()
    return next(reason for piece in record.pieces for reason in piece.held_back_by).defects[0]


def test_a_board_is_found_by_id_time_grade_defect_reason_and_order(page, line):
    def listed(**query):
        expect(page).to_have_url(re.compile("|".join(query) if "since_s" not in query else "time="))
        ids = [str(board["board_id"]) for board in line.get("boards", limit=25, **query)["boards"]]
        expect(page.locator(".board-row .name b")).to_have_text(ids)
        page.get_by_role("link", name="Show all").tap()
        expect(page.get_by_role("link", name="Show all")).to_have_count(0)
        return ids

    page.goto(f"{line.url}#/boards")
    flawed, dark, _ = line.records
    page.get_by_label("Board id").last.fill(str(dark.board_id))
    press(page, "Find")
    assert listed(board_id=dark.board_id) == [str(dark.board_id)]
    for label, field, value, record in [
        ("Grade", "grade", flawed.pieces[0].grade, flawed),
        ("Defect", "defect", flawed.defects[0].kind, flawed),
        ("Reason", "reason", dark.status, dark),
        ("Outcome", "fate", "refused", dark),
        ("Order", "order", HOSTILE, flawed),
    ]:
        page.locator(".field", has_text=re.compile(f"^{label}")).locator("select").select_option(value)
        assert str(record.board_id) in listed(**{field: value})
    time = page.locator(".field", has_text=re.compile("^Time")).locator("select")
    time.select_option(label="Last hour")
    assert len(listed(since_s=0)) >= 3
    for label, until in ("This shift", "until_s"), ("The shift before", "since_s"):
        end_s = line.get("shift")["shift"][until]
        time.select_option(label=label)
        listed(since_s=end_s - 86_400, until_s=end_s)
    time.select_option("between")
    page.get_by_label("To", exact=True).fill("2001-01-01T06:00")
    press(page, "Find")
    expect(page.locator("main")).to_contain_text("No board in the journal matches.")


def test_the_list_stands_still_has_older_pages_and_leads_to_a_board_and_back(page, line):
    page.route("**/api/boards?*", lambda route: route.continue_(url=route.request.url.replace("limit=25", "limit=2")))
    page.goto(f"{line.url}#/boards?time=3600")
    ids = page.locator(".board-row .name b")
    expect(ids).to_have_count(2)
    (new,) = line.run([small_board(7, 700)])
    expect(page.get_by_role("button", name="Look again")).to_be_visible()
    assert str(new.board_id) not in ids.all_inner_texts()
    press(page, "Look again for new boards")
    expect(ids.first).to_have_text(str(new.board_id))
    press(page, "Show older boards")
    expect(ids).to_have_text([str(new.board_id - back) for back in range(4)])
    ids.first.tap()
    page.get_by_role("link", name="Earlier").tap()
    expect(page.locator("h3")).to_have_text(f"Board {new.board_id - 1}")
    page.get_by_role("link", name="Later").tap()
    expect(page.locator("h3")).to_have_text(f"Board {new.board_id}")
    page.get_by_role("link", name="List").tap()
    expect(page).to_have_url(re.compile("time=3600"))


def test_each_piece_has_its_value_and_each_reason_and_waste_leads_to_its_place(viewer, line):
    record = line.records[0]
    expect(viewer.locator(".bv-cards .bv-value")).to_have_text([f"{piece.value:.2f}" for piece in record.pieces])
    expect(viewer.locator(".bv-cards")).to_contain_text(f"for {HOSTILE}")

    def shows(defect):
        left, _, width, _ = in_view_mm(viewer)
        assert left < defect.box_mm[1] and defect.box_mm[3] < left + width < left + record.length_mm / 2
        expect(viewer.locator(".bv-caption")).to_contain_text(defect.kind.replace("_", " "), ignore_case=True)
        expect(chosen_outline(viewer)).to_be_in_viewport()

    shows(record.defects[go_to_reason(viewer, record)])
    viewer.locator(".waste .bv-reason", has_text="Limit on").first.tap()
    shows(record.defects[next(waste for waste in record.waste if waste.reason).reason.defects[0]])
    viewer.locator("summary", has_text="Defects").tap()
    viewer.locator(".bv-defects tbody button").last.tap()
    shows(max(record.defects, key=lambda defect: defect.box_mm[1]))


def test_a_refused_board_has_its_reason_and_no_value(page, line):
    page.goto(f"{line.url}#/boards/2")
    expect(page.locator(".bv-verdict")).to_have_text("Refused")
    expect(page.locator(".bv-note")).to_have_text(line.get("boards/2")["summary"]["why"])
    assert page.locator(".bv-value").count() == 0 and " 0 mm" not in page.inner_text(".bv-heading").split("crook")[0]


def test_dragging_pinching_and_zooming_to_the_pixel(viewer, line):
    x, y = middle(viewer.locator(".bv-stage"))
    viewer.locator(".bv-strip").tap()
    left, _, width, _ = in_view_mm(viewer)
    assert left + width / 2 == pytest.approx(line.records[0].length_mm / 2, abs=20)
    mm_per_px = width / viewer.locator(".bv-stage").bounding_box()["width"]
    swipe(viewer, ((x, y), (x - 200, y)))
    assert in_view_mm(viewer)[0] == pytest.approx(left + 200 * mm_per_px, abs=1)
    swipe(viewer, ((x - 50, y), (x - 150, y)), ((x + 50, y), (x + 150, y)))
    assert in_view_mm(viewer)[2] == pytest.approx(width / 3, rel=0.02)
    press(viewer, "Zoom out")
    viewer.locator(".bv-stage").press("+")
    viewer.mouse.move(x, y)
    viewer.mouse.wheel(0, -400)
    viewer.wait_for_function(
        "mm => document.querySelector('.bv-stage > svg').viewBox.baseVal.width < mm", arg=width / 7
    )
    for _ in range(4):
        press(viewer, "Zoom in")
    zoomed = in_view_mm(viewer)
    assert zoomed[2] < 20 and viewer.locator(".bv-stage image[href$='top.jpg']").count() == 1
    expect(viewer.locator(".bv-stage > svg")).to_have_css("image-rendering", "pixelated")
    press(viewer, "All else is right")  # New facts about the board leave the view alone.
    answer(viewer, "Yes, it is right")
    expect(viewer.locator(".corrections")).to_contain_text("All else is right on the top face.")
    assert in_view_mm(viewer) == zoomed
    undo(viewer)
    press(viewer, "Marks")
    expect(viewer.locator(".bv-stage .marks")).to_be_hidden()
    press(viewer, "Whole")
    assert in_view_mm(viewer)[2] >= line.records[0].length_mm


def test_the_ruler_agrees_with_the_inspector(viewer, line):
    x0, y0, x1, y1 = line.records[0].defects[go_to_reason(viewer, line.records[0])].box_mm
    press(viewer, "Ruler")
    swipe(viewer, corners(chosen_outline(viewer)))
    _, along, across = map(float, re.findall(r"[\d.]+", viewer.inner_text(".bv-stage output")))
    assert [along, across] == pytest.approx([mm + 2 * OUTLINE_MARGIN_MM for mm in (y1 - y0, x1 - x0)], abs=1)


def test_corrections_are_stored_where_they_were_drawn_and_can_be_taken_back(viewer, line):
    record = line.records[0]
    index = go_to_reason(viewer, record)
    press(viewer, "Done")
    viewer.locator(".bv-stage").tap()
    for button, words in ("Yes", "is right"), ("No defect", "is no defect"):
        press(viewer, button)
        expect(viewer.locator(".corrections li").last).to_contain_text(words)
    expect(viewer.locator(".bv-caption")).to_contain_text("corrected to no defect")
    press(viewer, "Another kind…")
    answer(viewer, "Resin")
    done(viewer, "is resin")
    expect(viewer.locator(".corrections li")).to_have_count(3)
    viewer.locator(".bv-stage").scroll_into_view_if_needed()
    (x0, y0), (x1, y1) = corners(chosen_outline(viewer))
    press(viewer, "Done")
    press(viewer, "Add a missed defect")
    swipe(viewer, ((x1, y1), (x0, y0)))
    answer(viewer, "Rot")
    expect(viewer.locator(".corrections li").last).to_contain_text("A missed rot")
    stored = read_corrections(line.state, 1)
    said = [("kind", record.defects[index].kind), ("no_defect", ""), ("kind", "resin"), ("missed", "rot")]
    assert [(each.says, each.kind) for each in stored] == said and stored[0].defect == index
    assert stored[-1].box_px == pytest.approx(read_layouts(line.state, 1)["top"].box_of(record.defects[index]), abs=12)
    for left in 3, 2, 1, 0:
        press(viewer.locator(".corrections li").first, "Remove")
        expect(viewer.locator(".corrections li")).to_have_count(left)
    assert read_corrections(line.state, 1) == []


def test_a_report_has_the_same_viewer_in_one_file(page, line, tmp_path):
    record = line.records[0]
    assert main(["report", str(line.state), "--board", str(record.board_id), "--report", str(tmp_path / "r.html")]) == 0
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator(".bv-cards")).to_contain_text(f"for {HOSTILE}")
    defect = record.defects[go_to_reason(page, record)]
    left, _, width, _ = in_view_mm(page)
    assert left < defect.box_mm[1] < left + width < left + record.length_mm / 2
    press(page, "Close")
    expect(page.locator(".bv-stage")).to_be_hidden()
