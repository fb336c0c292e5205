"""One browser and two simulated nodes for all that a person can do on the page. A test undoes what it changes."""

import pytest

from tests.support.browser import HOSTILE, TABLET, chromium, watched
from tests.support.operator import PASSWORD, flawed_board
from tests.support.page import running_page, small_board


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def line(tmp_path_factory):
    """It has a controller and an order. Board 1 has a knot that costs a grade, and board 2 is too dark."""
    orders = f"order,grade,length_mm,quantity\n{HOSTILE},C,600,500\n"
    with running_page(tmp_path_factory.mktemp("line"), orders=orders, recipes=("softwood",)) as line:
        dark = small_board(2, 600)
        line.records = line.run([flawed_board(), dark._replace(faces=[dark.faces[0] // 4]), small_board(3)])
        yield line


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """It has a pusher, two recipes and a password."""
    with running_page(tmp_path_factory.mktemp("shop"), pusher=True, password=PASSWORD) as shop:
        shop.run([small_board(seed, 900) for seed in (1, 2, 3)])
        yield shop


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=TABLET, has_touch=True) as tablet, watched(tablet.new_page()) as page:
        yield page
