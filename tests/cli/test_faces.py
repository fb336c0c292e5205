"""Four faces through each command."""

import json
import re

import cv2
import pytest

from edge.board import Face
from edge.cli import main
from edge.commission.doctor.checks import run_checks
from edge.journal.store import read_journal
from edge.node.settings import load_settings
from edge.synthetic.faces import render_faces
from edge.vision.evidence import PIXEL_MM
from tests.support.film import film
from tests.support.nodes import started
from tests.support.real_faces import four_faces, whole_boards, with_bark_pocket
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow
SCALE = "--mm-per-px={}x{}".format(*PIXEL_MM)
LEAD_IN_S = {Face.TOP: 0.8, Face.BOTTOM: 1.1, Face.LEFT: 0.6, Face.RIGHT: 0.9}


@pytest.fixture(scope="module")
def faces():
    return render_faces(5, length_mm=2000, width_mm=75, thickness_mm=38)


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, faces):
    """The settings of a node whose four cameras are films of one board."""
    folder = tmp_path_factory.mktemp("filmed")
    text = 'format = 1\nstage = "final"\npage.port = 0\njournal.limit_mb = 5\n'
    text += 'belt = { source = "speed", speed_mm_s = 2000, longest_board_mm = 2500 }\n'
    for face, board in faces.items():
        camera, _ = film(board.bgr, PIXEL_MM, folder / f"{face}.avi", LEAD_IN_S[face])
        text += f'[camera.{face}]\nsource = "{face}.avi"\nframes_per_s = {camera.frames_per_s}\n'
        text += f"mm_per_px = {list(PIXEL_MM)}\noffset_mm = {2000 * (LEAD_IN_S[face] - LEAD_IN_S[Face.TOP]):.0f}\n"
        text += "ignore_rows_px = [100, 100]\nsize_px = [400, 466]\n" * (face is Face.BOTTOM)
    (folder / "node.toml").write_text(text)
    return folder / "node.toml"


@pytest.fixture
def records(capsys):
    def records(*words):
        assert main([*map(str, words), "--json"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return records


def saved(folder, pictures):
    """The words that name these pictures."""
    for face, bgr in pictures.items():
        cv2.imwrite(str(folder / f"{face}.bmp"), bgr)
    return [folder / "top.bmp", *(f"--face={face}={folder}/{face}.bmp" for face in pictures if face is not Face.TOP)]


@pytest.mark.parametrize(("travel", "turn"), [("down", None), ("right", cv2.ROTATE_90_COUNTERCLOCKWISE)])
def test_inspect_and_simulate_give_the_same_board(tmp_path, faces, records, travel, turn):
    words = saved(tmp_path, {face: b.bgr if turn is None else cv2.rotate(b.bgr, turn) for face, b in faces.items()})
    words += [SCALE, f"--travel={travel}", "--recipe=en-1611", f"--report={tmp_path}/page.html"]
    (inspected,), (simulated,) = records("inspect", *words), records("simulate", *words)
    assert inspected["cut_status"] == "ok" and inspected["thickness_mm"] == pytest.approx(38, abs=1.5)
    assert inspected["pieces"][0]["volume_m3"] and simulated["trimmer_cuts_mm"] == inspected["cuts_mm"]
    assert simulated["views"] == inspected["views"] and len(inspected["views"]) == 3
    assert len({defect["face"] for defect in inspected["defects"]}) > 2
    for found, same in zip(inspected["defects"], simulated["defects"], strict=True):
        assert (found["face"], found["box_px"]) == (same["face"], same["box_px"])


def test_rendered_faces_agree(records):
    found = records("simulate", "--boards=2", "--face=bottom", "--face=left", "--face=right", "--thickness-mm=38")
    assert [(record["status"], len(record["views"])) for record in found] == [("ok", 3)] * 2


def test_a_rendered_knot_on_an_edge_goes_on_over_the_arris(faces):
    on_edges = [defect for face in (Face.LEFT, Face.RIGHT) for defect in faces[face].defects]
    on_faces = [defect.box_mm for face in (Face.TOP, Face.BOTTOM) for defect in faces[face].defects]
    assert on_edges
    for defect in on_edges:
        assert any(abs(box[1] - defect.box_mm[1]) < 6 and (box[0] == 0 or box[2] > 74) for box in on_faces)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--face=left"], "needs its pictures"),
        (["--face=left=.", "--face=left=top.bmp"], "names 2 pictures for 1 boards"),
        (["--face=left=gone.png"], "gone.png"),
        (["--face=left=top.bmp", "--view=end"], "--view end"),
    ],
)
def test_bad_words_are_named(tmp_path, monkeypatch, capsys, faces, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(["inspect", *map(str, saved(tmp_path, {Face.TOP: faces[Face.TOP].bgr[:99]})), *words, SCALE]) == 2
    assert message in capsys.readouterr().err


def test_simulate_needs_a_picture_for_each_camera_of_the_settings(tmp_path, capsys, filmed, faces):
    words = saved(tmp_path, {face: faces[face].bgr[:99] for face in (Face.TOP, Face.BOTTOM)})
    assert main(["simulate", *map(str, words), SCALE, f"--settings={filmed}"]) == 2
    assert "give --face left=PATH" in capsys.readouterr().err


def test_a_real_node_grades_a_board_from_four_films(filmed, tmp_path, faces, records):
    def finished():
        return [e.record for e in read_journal(filmed.parent / "node-state") if e.record.status != "unfinished"]

    with started("run", filmed):
        (record,) = eventually(finished, 60)
    (inspected,) = records("inspect", *saved(tmp_path, {face: board.bgr for face, board in faces.items()}), SCALE)
    assert (record.status, [view.status for view in record.views]) == ("ok", ["ok"] * 3)
    assert [piece.grade for piece in record.pieces] == [piece["grade"] for piece in inspected["pieces"]] != []
    assert {defect.face for defect in record.defects} == {defect["face"] for defect in inspected["defects"]}


def test_calibrate_finds_each_cameras_place_and_takes_its_picture(filmed, tmp_path, capsys):
    assert main(["calibrate", "offsets", f"--settings={filmed}"]) == 0
    found = re.findall(r"camera\.(\w+)\]:\noffset_mm = (\S+)", capsys.readouterr().out)
    # A film begins its board on a grid of 22 mm.
    assert {face: float(mm) for face, mm in found} == pytest.approx({"bottom": 600, "left": -400, "right": 200}, abs=23)
    assert main(["calibrate", "snap", f"{tmp_path}/gap.png", "--face=bottom", f"--settings={filmed}"]) == 0
    assert len(cv2.imread(f"{tmp_path}/gap.png")) == 266


def test_the_doctor_checks_each_camera_and_the_cores(filmed, tmp_path):
    findings = list(run_checks(load_settings(filmed), 0.2, tmp_path))
    for part in "camera", "overlap", "speed":
        assert [each.seen.partition(":")[0] for each in findings if each.part == part] == list(Face)
    assert [each.seen.partition(":")[0] for each in findings if (each.part, each.level) == ("overlap", "warning")] == [
        "bottom"
    ]
    assert any(each.part == "cores" for each in findings)
    assert not any(each.part == "deadline" for each in findings)  # No controller waits for this node.


@pytest.mark.parametrize("face", Face)
def test_a_bark_pocket_on_any_face_of_a_real_board_lowers_the_grade_and_the_card_shows_it(
    shared, tmp_path, records, face
):
    pictures = four_faces(whole_boards(shared)[5], length_mm=1900)
    (before,) = records("inspect", *saved(tmp_path, pictures), SCALE)
    pictures[face] = with_bark_pocket(pictures[face], 900)
    (after,) = records("inspect", *saved(tmp_path, pictures), SCALE, f"--report={tmp_path}/page.html")
    ((was,), (piece,)) = before["pieces"], after["pieces"]
    assert piece["grade"] > was["grade"]
    blamed = [after["defects"][reason["defects"][0]] for reason in piece["held_back_by"]]
    assert any(defect["face"] == face and abs(defect["box_mm"][1] - 900) < 100 for defect in blamed)
    assert f'"where": "on the {face} ' in (tmp_path / "page.html").read_text(encoding="utf-8")
