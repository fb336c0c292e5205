"""Orders, prices, recipes, the pusher's queue, the log, and signing in."""

import re

from playwright.sync_api import expect

from edge.web.password import set_password
from tests.support.browser import HOSTILE
from tests.support.operator import PASSWORD, answer, done, go, press, refused, sign_in, stalled_network, undo
from tests.support.page import zipped


def upload(page, button, name, data):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_orders_are_edited_previewed_and_undone_and_their_names_stay_text(page, line):
    before, name = line.get("orders")["version"], HOSTILE.replace("1+1", "2+2")
    page.goto(f"{line.url}#/orders")
    press(page, "Change the orders")
    expect(page.get_by_label("Order", exact=True)).to_have_value(HOSTILE)
    press(page, "Add a row")
    press(page.locator("tbody tr").first, "Remove the row")
    page.get_by_label("Order", exact=True).fill(name)
    page.get_by_label("Grade").select_option("B")
    for label, text in ("Length, mm", "1 000"), ("Quantity", "1,200"), ("Price each", "12,5"):
        page.get_by_label(label).fill(text)
    assert "two ways" in page.get_by_label("Quantity").evaluate("input => input.validationMessage")
    page.get_by_label("Quantity").fill("7")
    press(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text(name)
    answer(page, "Cancel")
    assert line.get("orders")["version"] == before
    press(page, "Preview")
    answer(page, "Use these orders")
    expect(page.locator(".order-row")).to_have_text([re.compile(f"{re.escape(name)}.*7 to go")])
    (row,) = line.get("orders")["orders"]
    assert [row[key] for key in ("order", "grade", "length_mm", "quantity", "price")] == [name, "B", 1000, 7, 12.5]
    go(page, "Changes")
    press(page.locator(".log li").first, "Undo")
    answer(page, "Undo")
    expect(page.locator(".log li").nth(1)).to_contain_text("Undone")
    assert line.get("orders")["version"] == before


def test_orders_come_from_a_spreadsheet_and_a_bad_one_is_refused_with_its_cause(page, line):
    page.goto(f"{line.url}#/orders")
    press(page, "Change the orders")
    upload(page, "Replace from a CSV file…", "bad.csv", b"order;grade;length_mm;quantity\ndoors;Z;900;4\n")
    expect(page.get_by_role("dialog")).to_contain_text("'Z'")
    refused(page, 400)
    answer(page, "Close")
    upload(page, "Replace from a CSV file…", "week.csv", "order;grade;length_mm;quantity\ndörrar;A;900;4\n".encode())
    expect(page.get_by_label("Order", exact=True)).to_have_value("dörrar")
    press(page, "Preview")
    answer(page, "Use these orders")
    expect(page.locator(".order-row")).to_contain_text(["dörrar"])
    undo(page)
    expect(page.locator(".order-row")).to_contain_text([HOSTILE])


def test_prices_are_previewed_before_they_change(page, line):
    (old,) = line.get("recipes")["recipes"]
    page.goto(f"{line.url}#/recipe")
    expect(page.locator(".notice")).to_have_text("The controller chooses the recipe.")
    page.get_by_label("Price of C").fill("99,5")
    press(page, "Add a price for some sizes")
    page.get_by_label("Length from").fill("3000")
    page.get_by_label("Price", exact=True).fill("150")
    press(page, "Preview")
    expect(page.get_by_role("row", name=re.compile(r"^Value \d")).locator(".gain")).to_contain_text("+")
    assert line.get("recipes")["recipes"] == [old]
    answer(page, "Use these prices")
    done(page, "99.5")
    (new,) = line.get("recipes")["recipes"]
    assert new["grades"] == old["grades"] | {"C": 99.5}
    assert [(row["grade"], row["length_mm"][0], row["per_m"]) for row in new["prices"]] == [("A", 3000, 150)]
    undo(page)
    expect(page.get_by_label("Price of C")).to_have_value(f"{old['grades']['C']:g}")


def test_a_taught_recipe_is_tried_loaded_and_left_again(page, line):
    page.goto(f"{line.url}#/recipe")
    recipe = zipped({"spruce.toml": 'format = 1\nextends = "softwood"\ndetect.crack.confidence = 0.99\n'})
    upload(page, "Upload a taught recipe…", "spruce.zip", recipe)
    press(page, "Try it")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Of the latest \d+ boards"))
    answer(page, "Load it")
    expect(page.locator(".log li")).to_contain_text(["Loaded"])
    assert line.get("status")["recipe"]["taught"] == "spruce"
    press(page, "Go back to softwood as it was")
    answer(page, "Go back")
    expect(page.get_by_role("button", name="Try it")).to_be_visible()
    assert line.get("status")["recipe"]["taught"] == ""


def test_a_change_waits_for_the_password(page, shop):
    page.goto(f"{shop.url}#/orders")
    page.get_by_label("Batch").fill(HOSTILE)
    press(page, "Set the batch")
    page.get_by_label("Password").fill("a wrong guess")
    answer(page, "Sign in")
    expect(page.get_by_role("dialog").locator(".problem")).to_have_text("That is not the password.")
    refused(page, 401)
    assert shop.get("status")["batch"] == ""
    sign_in(page)
    expect(page.locator("#node")).to_contain_text(HOSTILE)
    page.reload()
    go(page, "Changes")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    set_password(shop.state, PASSWORD)  # This signs every tablet out.
    press(page.locator(".log li", has_text=HOSTILE), "Undo")
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    answer(page, "Undo")
    sign_in(page)
    expect(page.locator("#node")).not_to_contain_text(HOSTILE)
    press(page, "Sign out")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_the_recipe_is_chosen_where_no_controller_does_it(page, shop):
    page.goto(f"{shop.url}#/recipe")
    press(page, "Sign in")
    sign_in(page)
    softwood = page.get_by_role("group", name="softwood")
    softwood.get_by_role("link").tap()
    expect(page.get_by_label("Price of A")).to_be_visible()
    press(softwood, "Use")
    answer(page, "Use it")
    expect(softwood).to_contain_text("In use")
    assert shop.get("status")["recipe"]["name"] == "softwood"
    undo(page)
    expect(page.locator("#node")).to_contain_text("clear-blanks")


def test_the_pushers_next_board_is_chosen_nothing_moves_and_old_words_vanish(page, shop):
    bench, instruction = shop.shop.bench, page.locator(".instruction")
    page.goto(shop.url)
    expect(instruction).to_contain_text("Arm switch")
    shop.person(bench.sawyer.arm())
    expect(instruction).to_contain_text("Is this your board?")
    press(page.locator(".log li", has_text="Board 3"), "Take this next")
    sign_in(page)
    expect(page.locator(".next-board h2")).to_contain_text("Board 3")
    expect(page.locator(".next-board h3")).to_have_text("Board 3")
    expect(page.locator(".next-board .bv-strip")).to_be_visible()
    assert bench.table.machine.carriage.starts == 0
    with stalled_network(page):
        expect(instruction).to_have_text("Wait. The node does not answer.")
        expect(page.locator(".next-board")).to_be_hidden()
