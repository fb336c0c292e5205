"""Pinhole cameras 450 mm from their targets, and a board that lies nearer to each than it was scanned for."""

import pytest

from edge.board import Defect, Face, Inspection, Status
from edge.scan.events import Ended
from edge.scan.faces.distances import FaceDistances
from edge.scan.optics.correction import CalibratedOptics
from edge.scan.settings import CameraSettings
from tests.support.lens_rig import PINHOLE

DISTANCE_MM, PIXEL_MM, TARGET_MM = 450, 0.4, 60


def view(left_mm, right_mm, height_mm, assumed_mm):
    seen = (DISTANCE_MM - assumed_mm) / (DISTANCE_MM - height_mm)
    left, right = (round(364 + mm * seen / PIXEL_MM) for mm in (left_mm, right_mm))
    knot = Defect("dead_knot", (0, 100, 20 * seen, 120), 400 * seen, 1)
    found = Inspection(Status.OK, (knot,), 3000, (right_mm - left_mm) * seen, (left, 0, right, 7500))
    return Ended(0, 3000, Status.OK, found, thickness_mm=assumed_mm)


def test_every_face_gets_its_true_scale_from_the_others():
    edge = CameraSettings(target_beside_mm=TARGET_MM)
    cameras = {Face.TOP: CameraSettings(), Face.BOTTOM: CameraSettings(), Face.LEFT: edge, Face.RIGHT: edge}
    distances = FaceDistances(cameras, dict.fromkeys(Face, CalibratedOptics(PINHOLE)))
    views = {
        Face.TOP: view(-45, 105, 63, assumed_mm=25),
        Face.BOTTOM: view(-105, 45, 0, assumed_mm=0),
        Face.LEFT: view(0, 63, 45 - TARGET_MM, assumed_mm=10),
        Face.RIGHT: view(0, 63, 105 - TARGET_MM, assumed_mm=0),
    }
    assert views[Face.TOP].inspection.width_mm > 164
    found = distances.corrected(views).values()
    assert [each.width_mm for each in found] == pytest.approx([150, 150, 63, 63], abs=0.2)
    assert [each.defects[0].box_mm[2] for each in found] == pytest.approx([20] * 4, abs=0.1)
