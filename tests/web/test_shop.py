"""The JSON interface of a node with a pusher, whose page is open to the network."""

import stat
import zipfile

import httpx
import pytest

from edge.files.shipped import TABLES
from edge.web.password import FILE_NAME, set_password
from edge.web.routes import alarms, boards, changes, orders, recipes, saw, taught
from tests.support.page import running_page, small_board, zipped

PASSWORD = "correct hörse"
RECIPE = 'format = 1\nextends = "clear-blanks"\n'
ROW = {"order": "x", "grade": "CLEAR", "length_mm": 400, "quantity": 1}
BODIES = {
    "/api/batch": {"name": "x"},
    "/api/recipe": {"name": "softwood"},
    "/api/orders": {"orders": [ROW]},
    "/api/saw/next": {"board_id": 2},
    "/api/recipes/{name}/prices": {"grades": {"CLEAR": 1}},
    "/api/boards/{number}/corrections": {"says": "rest_right"},
}
CHANGING = [
    (method, route.path_format)
    for subject in (alarms, boards, changes, orders, recipes, saw, taught)
    for route in subject.ROUTES
    for method in route.methods - {"GET", "HEAD"}
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with running_page(folder, pusher=True, host="0.0.0.0", names=("saw.mill.example",)) as page:
        page.run(3)
        page.status_when(lambda status: [board["number"] for board in status["saw"]["queue"]] == [1, 2, 3])
        yield page


@pytest.fixture
def page(shop):
    if "Authorization" not in shop.http.headers or not shop.get("status")["access"]["signed_in"]:
        set_password(shop.state, PASSWORD)
        shop.http.headers["Authorization"] = f"Bearer {shop.send('POST', 'sign-in', {'password': PASSWORD})['token']}"
    return shop


def everything(page):
    status = page.get("status")
    files = {
        path: path.read_bytes()
        for path in page.state.parent.rglob("*")
        if path.is_file() and "journal" not in path.name
    }
    shown = [page.get(path) for path in ("changes", "recipes", "orders", "taught", "boards/1")]
    return files, shown, status["saw"]["queue"], status["batch"]


def codes_of_every_change(page, **headers):
    with httpx.Client(base_url=page.url, trust_env=False, headers=headers, timeout=60) as client:
        return {
            client.request(
                method, path.format(name="clear-blanks", number=1, id=1), json=BODIES.get(path, {})
            ).status_code
            for method, path in CHANGING
        }


def test_with_no_password_set_the_network_can_look_and_not_change(shop):
    (shop.state / FILE_NAME).unlink(missing_ok=True)
    before = everything(shop)
    assert codes_of_every_change(shop) == {403} and "sawline password" in shop.get("status")["access"]["why_not"]
    shop.send("POST", "sign-in", {"password": ""}, 403)
    assert everything(shop) == before and len(CHANGING) == 15


def test_without_the_password_or_from_another_site_nothing_changes(page):
    before, token = everything(page), {"Authorization": page.http.headers["Authorization"]}
    assert codes_of_every_change(page) == codes_of_every_change(page, Authorization=f"Bearer {'x' * 43}") == {401}
    rebound = {"Host": f"other.example:{page.port}", "Origin": f"http://other.example:{page.port}"}
    for foreign in {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}, rebound:
        assert codes_of_every_change(page, **token, **foreign) == {403}
    form = page.http.put("batch", content='{"name": "x"}', headers={"Content-Type": "text/plain"})
    assert form.status_code == 415 and everything(page) == before
    assert page.http.get("status", headers=rebound).status_code == 403
    assert page.http.get("status", headers={"Host": "saw.mill.example"}).status_code == 200


def link_to(target):
    entry = zipfile.ZipInfo("softwood.net")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return {"x.toml": RECIPE, entry: target}


@pytest.mark.parametrize(
    ("name", "files", "cause"),
    [
        ("../x.zip", {"x.toml": RECIPE}, "no folder"),
        ("a\\x.zip", {"x.toml": RECIPE}, "no folder"),
        ("x.zip", {"x.toml": RECIPE, "../orders.csv": ""}, "outside its folder"),
        ("x.zip", {"x.toml": RECIPE, "a\\..\\..\\b": ""}, "outside its folder"),
        ("x.zip", {"{folder}/x.toml": RECIPE}, "outside its folder"),
        ("x.zip", link_to("../node.json"), "link"),
        ("x.zip", {"x.toml": 'format = 1\nextends = "../mill.toml"'}, "only a file in its own folder"),
        ("x.zip", {"x.toml": RECIPE + 'detect.crack.network = "{folder}/node.json"'}, "only a file in its own folder"),
        ("x.zip", {"x.toml": RECIPE + 'detect.crack.network = "shipped:../README.md"'}, "only a file in its own"),
        (
            "x.zip",
            {"x.toml": 'format = 1\nextends = "y"', "y": RECIPE + 'detect.crack.network = "../z"'},
            "end in .toml",
        ),
        ("x.zip", {"x.toml": RECIPE, "big.net": 21_000_000}, "unpacks to more"),
        ("x.zip", {"x.toml": RECIPE} | dict.fromkeys(map(str, range(200)), ""), "over 200 files"),
        ("x.zip", {"a.toml": RECIPE, "b.toml": RECIPE}, "several recipes"),
        ("x.zip", {"notes.txt": ""}, "no recipe"),
        ("x.zip", {"x.toml": RECIPE + "grades.CLEAR = 1,5"}, "x.toml: not valid TOML"),
    ],
)
def test_a_bad_upload_changes_nothing(page, name, files, cause):
    def filled(value):
        return (
            value.format(folder=page.state)
            if isinstance(value, str)
            else bytes(value)
            if isinstance(value, int)
            else value
        )

    before = everything(page)
    assert (
        cause in page.upload(zipped({filled(key): filled(value) for key, value in files.items()}), name, 400)["error"]
    )
    assert everything(page) == before


def test_a_body_that_is_cut_off_or_too_large_is_refused(page):
    page.upload(zipped({"x.toml": RECIPE, "softwood.net": (TABLES / "softwood.net").read_bytes()})[:9999], code=400)
    page.upload(bytes(20_000_001), code=413)
    endless = page.http.put("batch", content=iter([b" " * 600_000] * 2), headers={"Content-Type": "application/json"})
    assert endless.status_code == 413


def test_the_next_board_can_be_chosen_until_one_is_confirmed_and_nothing_moves(page):
    def queue():
        return [board["board_id"] for board in page.get("status")["saw"]["queue"]]

    bench = page.shop.bench
    page.status_when(lambda status: len(status["saw"]["queue"]) == 3 and "not armed" in status["why_not"])
    page.person(bench.sawyer.arm())
    change = page.send("PUT", "saw/next", {"board_id": 3})
    assert queue() == [3, 1, 2] and page.get("saw/board")["view"]["title"] == "Board 3"
    page.send("POST", f"changes/{change['id']}/undo")
    page.send("PUT", "saw/next", {"board_id": 9}, 409)
    assert queue() == [1, 2, 3]
    change = page.send("PUT", "saw/next", {"board_id": 2})
    page.wait(2.5)
    page.person(bench.sawyer.press("confirm"))
    page.status_when(lambda status: status["saw"]["step"] == "pedal_to_home" and status["cutting"])
    page.send("PUT", "saw/next", {"board_id": 3}, 409)
    page.send("POST", f"changes/{change['id']}/undo", code=409)
    assert queue() == [2, 1, 3] and bench.table.machine.carriage.starts == 0


def test_changes_outlast_a_restart(page):
    for path in "/api/recipe", "/api/orders", "/api/batch", "/api/recipes/{name}/prices":
        page.send("PUT", path.format(name="clear-blanks").removeprefix("/api/"), BODIES[path])
    boot, shown = page.get("status")["boot"], [page.get(path) for path in ("recipes", "orders")]

    def restart_and_scan():
        """With no pause, in which another thread could catch up."""
        page.shop.start_up(page.shop._mm_per_px)
        assert page.virtual.node.view.batch == "x" and page.virtual.node.view.order_list[0].name == "x"
        return page._run([small_board(2)], None)

    (record,) = page.do(restart_and_scan)
    assert (record.recipe, record.boot) == ("softwood", boot + 1)
    page.status_when(lambda status: status["boot"] > boot)
    assert [page.get(path) for path in ("recipes", "orders")] == shown and page.get("figures", batch="x")["boards"] == 1


def test_an_edit_of_the_order_list_is_logged_and_can_be_undone(tmp_path):
    with running_page(tmp_path, controller=False, orders="order,grade,length_mm,quantity\nold,A,900,1") as page:
        page.send("PUT", "orders", {"orders": [ROW]})
        (tmp_path / "orders.csv").write_text("order,grade,length_mm,quantity\nnew,A,900,1")
        page.status_when(lambda status: status["orders"][0]["order"] == "new")
        assert page.virtual.journal.flush()
        ended, made = page.get("changes")["changes"]
        assert (ended["who"], made["can_undo"]) == ("a file", False)
        page.send("POST", f"changes/{ended['id']}/undo")
        assert page.get("orders")["orders"][0]["order"] == "x"


def test_a_change_that_a_start_cannot_use_is_logged_and_can_be_brought_back(page):
    taught_id = page.upload(zipped({"spruce.toml": 'format = 1\nextends = "softwood"\n'}))["id"]
    page.send("PUT", "recipes/softwood/taught", {"id": taught_id})
    page.send("PUT", "batch", {"name": "kept"})
    away = (file := page.state / f"{taught_id}.recipe").rename(page.state / "away")
    page.do(lambda: page.shop.start_up(page.shop._mm_per_px))
    status = page.status_when(lambda status: "bad_file" in [alarm["code"] for alarm in status["alarms"]])
    assert status["batch"] == "kept" and page.virtual.journal.flush()
    away.rename(file)
    page.send("POST", f"changes/{page.get('changes')['changes'][0]['id']}/undo")
    assert page.get("recipes")["recipes"][1]["taught_id"] == taught_id
    page.status_when(lambda status: not status["alarms"])
