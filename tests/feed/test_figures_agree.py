"""The page, the report, the CSV files and the feed, on one simulated line with every fault."""

import csv
import html
import re

import pytest

from edge.cli import main
from edge.feed.settings import MqttSettings
from edge.simulator.faults import FAULTS, FaultInjector
from tests.support.broker import Mosquitto, latest_of_each, subscriber
from tests.support.browser import HOSTILE, open_page
from tests.support.lines import short_boards
from tests.support.page import running_page
from tests.support.waiting import eventually

ORDERS = f"order,grade,length_mm,quantity\n{HOSTILE},CLEAR,210,5000\n"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_all_give_the_same_boards_volume_and_value_though_the_broker_was_down_for_200_boards(tmp_path):
    boards, faults = (short_boards() * 20)[:220], FaultInjector(list(FAULTS), seed=1)
    with Mosquitto(tmp_path) as broker, subscriber(broker.port) as heard:
        mqtt = MqttSettings(host="127.0.0.1", port=broker.port, tls=False)
        with running_page(tmp_path, orders=ORDERS, mqtt=mqtt) as page:
            page.send("PUT", "batch", {"name": HOSTILE})
            records = page.run(boards[:20], faults)
            eventually(lambda: heard["board"], 60)
            broker.stop()
            struck = set()
            records += page.run(boards[20:], lambda line, board: (faults(line, board), struck.add(board.fault)))
            broker.start()
            shown = page.get("figures")
            eventually(lambda: len(latest_of_each(list(heard["board"]))) == shown["boards"], 60)
            assert page.get("figures") == shown
            found = page.get("boards", order=HOSTILE, limit=1)["boards"]
    assert struck >= set(FAULTS) and shown["refused"] and shown["not_cut"] and shown["value"]
    assert sum(bool(record.trimmer_cuts_mm) for record in records[20:]) > 150

    names = {option: tmp_path / name for option, name in (("--csv", "f.csv"), ("--pieces-csv", "p.csv"))}
    words = [f"{option}={path}" for option, path in names.items()]
    assert main(["report", str(page.state), *words, f"--report={tmp_path / 'r.html'}", "--show=3"]) == 0
    figures, pieces = (
        {(row["table"], row["name"]): row for row in rows_of(names["--csv"])},
        rows_of(names["--pieces-csv"]),
    )
    report, fed = open_page((tmp_path / "r.html").as_uri()), latest_of_each(heard["board"]).values()
    tiles = {name: "".join(figure.split()) for figure, name in re.findall('"tile"><b>(.*?)</b>(.*?)<', report)}

    expected = pytest.approx((shown["boards"], shown["volume_m3"], shown["value"]), rel=1e-6)
    assert (len(fed), *(sum(board[key] for board in fed) for key in ("volume_m3", "value"))) == expected
    sums = (sum(float(row[key] or 0) for row in pieces) for key in ("volume_m3", "value"))
    assert (len({row["number"] for row in pieces}), *sums) == expected
    made = figures["pieces", "all"]
    assert (int(figures["boards", "all"]["number"]), float(made["volume_m3"]), float(made["value"])) == expected
    rounded = str(shown["boards"]), f"{shown['volume_m3']:.3f}", f"{shown['value']:.0f}"
    assert (tiles["boards"], tiles["m³"], tiles["value"]) == rounded

    assert found and {piece["order"] for board in fed for piece in board["pieces"]} - {None} == {HOSTILE}
    assert {row[column] for row in pieces for column in ("order", "batch")} - {""} == {f"'{HOSTILE}"}
    assert ("boards by batch", f"'{HOSTILE}") in figures and ("orders", f"'{HOSTILE}: CLEAR, 210 mm") in figures
    assert report.count(html.escape(HOSTILE, quote=False)) > 2 and heard["alarm"]
