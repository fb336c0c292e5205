"""A node with no controller through the commands, and the guide for a small shop as it stands."""

import io
import json
import re
import shlex
import time
from pathlib import Path

import cv2
import pytest

from edge.cli import main
from edge.images import list_images, read_image
from edge.journal.store import read_journal
from edge.simulator.conveyor import Conveyor
from tests.support.calibration_error import VSB_SCALE
from tests.support.nodes import started
from tests.support.order_counts import read_counts

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guides/small-shop.md").read_text("utf-8")
SETTINGS = """format = 1
stage = "shop"
[camera]
source = "frames"
frames_per_s = 20
mm_per_px = [0.2746, 0.6857]
[belt]
source = "speed"
speed_mm_s = 4000
[page]
port = 0
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def wait_for_boards(count):
    give_up_s, records = time.monotonic() + 120, []
    while sum(bool(record.pieces) for record in records) < count:
        assert time.monotonic() < give_up_s, [record.status for record in records]
        time.sleep(0.5)
        records = [entry.record for entry in read_journal(Path("shop-state"))]


def test_run_with_no_port_grades_every_real_board_and_can_be_backed_up_meanwhile(shared, tmp_path):
    boards = [read_image(path) for path in list_images([shared / "data/vsb/whole-boards"])]
    width_px, conveyor = max(bgr.shape[1] for bgr in boards), Conveyor(VSB_SCALE, 4000)
    spans = [conveyor.lay(cv2.copyMakeBorder(b, 0, 0, 0, width_px - b.shape[1], cv2.BORDER_REPLICATE)) for b in boards]
    Path("frames").mkdir()
    number = 0
    while conveyor.position_mm < conveyor.end_mm + 1000:
        (frame,) = conveyor.poll(number * conveyor.camera.period_ns).frames
        cv2.imwrite(f"frames/{(number := number + 1):04}.jpg", frame.pixels, (cv2.IMWRITE_JPEG_QUALITY, 95))
    Path("shop.toml").write_text(f'orders = "orders.csv"\n{SETTINGS}')
    Path("orders.csv").write_text("order,grade,length_mm,quantity\nrails,C,900,500")
    with started("run", "shop.toml") as node:
        wait_for_boards(3)
        assert main(["backup", "shop.zip", "--settings", "shop.toml"]) == 0
        wait_for_boards(len(boards))
        node.terminate()
        assert node.wait(20) == 0
    records = [entry.record for entry in read_journal(Path("shop-state"))]
    assert [(r.board_id, r.status, r.delivery) for r in records] == [(n, "ok", "planned") for n in range(1, 10)]
    assert [r.length_mm for r in records] == pytest.approx([span.tail_mm - span.lead_mm for span in spans], abs=15)

    assert main(["restore", "shop.zip", "--to", "spare"]) == 0
    restored = [entry.record for entry in read_journal(Path("spare/shop-state")) if entry.record.pieces]
    assert 3 <= len(restored) < len(records) and restored == records[: len(restored)]
    # The counts are copied a moment after the journal, so they may hold one board more.
    made = [sum(record.pieces_by_order().total() for record in records[: len(restored) + more]) for more in (0, 1)]
    assert made[0] and sum(read_counts(Path("spare/shop-state")).values()) in made


def test_the_guide_leads_from_the_cards_settings_to_a_cut_board(monkeypatch, capsys):
    card = (ROOT / "systemd/settings/shop.toml").read_text()
    edited = re.sub(r"^# (?=\[|(?!calibration)\w+ = )", "", card, flags=re.MULTILINE)
    assert set(filter(None, blocks("toml")[0].splitlines())) <= {line.split("  #")[0] for line in edited.splitlines()}
    Path("sawline.toml").write_text(edited.replace("\n[camera]", 'orders = "orders.csv"\n[camera]'))
    Path("orders.csv").write_text(blocks("csv")[0])
    calibrate, simulate = (
        shlex.split(line)[1:] for line in next(b for b in blocks("sh") if "--virtual" in b).splitlines()
    )

    monkeypatch.setattr("sys.stdin", io.StringIO("\n6700\n\nfar\n6548\n\n4700\n"))
    assert main(calibrate) == 0 and "It counts in inches" in capsys.readouterr().out
    assert not Path("pusher.json").exists()

    keys = "p a c p p " + "p x " * 30  # The first press comes too soon, and so do those after the last cut.
    monkeypatch.setattr("sys.stdin", io.StringIO(keys.replace(" ", "\n")))
    monkeypatch.setattr("edge.simulator.shop.virtual_shop.time.sleep", lambda _: None)
    assert main([word.replace("3", "1") for word in simulate if word != "--page"] + ["--json"]) == 0
    out, said = capsys.readouterr()
    board = json.loads(out)
    assert (board["delivery"], board["pieces_cut"]) == ("cut", len(board["pieces"]))
    assert any(piece["order"] for piece in board["pieces"])
    assert all(words in said for words in ("Arm switch", "Confirm", "will home", "Lay the board", "Make cut 1"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("simulate --by-hand", "--by-hand needs"),
        ("simulate --pusher grbl --opposite", "takes no --opposite"),
        ("simulate --pusher grbl --boards 1 --faults echo", "no fault is named 'echo'"),
        ("calibrate pusher --settings plain.toml", "no [pusher]"),
        ("calibrate pusher --settings pusher.toml", "stop the service"),
        ("run pusher.toml --check", "calibrate pusher` again"),
        ("backup node.zip --settings none.toml", "No such file"),
        ("restore none.zip --to spare", "No such file"),
    ],
)
def test_a_mistake_gets_one_line(words, cause, capsys):
    plain = SETTINGS.replace('"frames"', '"csi"')
    pusher = '[switches]\nchip = "none"\n[pusher]\nkind = "grbl"\nport = "none"\nkerf_mm = 3\ndead_end_mm = 90\n'
    for name, text in {"plain.toml": plain, "pusher.toml": plain + pusher, "pusher.json": "{"}.items():
        Path(name).write_text(text)
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
