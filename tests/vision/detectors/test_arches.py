import cv2
import pytest

from edge.synthetic.softwood import render_board
from edge.teach.evidence import evidence_of
from edge.vision.detectors.arches import unless_an_arch
from edge.vision.detectors.ring_waves import RING_WAVES
from edge.vision.evidence import Mark


def why_rejected(kind="sound_knot", confidence=0.8, waves=True, eye=False):
    """Of a knot that is reported on the tip of an arch."""
    figured = render_board(0, ring_waves=True, clear=True, length_mm=900)
    bgr = figured.bgr if waves else render_board(0, clear=True, length_mm=900).bgr
    x0, y0, x1, y1 = figured.ring_waves[2]
    if eye:
        cv2.ellipse(
            bgr, ((x0 + x1) // 2, (y0 + y1) // 2), ((x1 - x0) // 5, (y1 - y0) // 5), 0, 0, 360, (50, 80, 120), -1
        )
    return unless_an_arch(evidence_of(bgr), Mark(kind, (x0, y0, x1, y1), 3000, confidence)).why_rejected


def test_a_pale_knot_on_the_tip_of_an_arch_is_ruled_out():
    assert why_rejected() == RING_WAVES


@pytest.mark.parametrize("change", [{"kind": "dead_knot"}, {"confidence": 0.99}, {"waves": False}, {"eye": True}])
def test_any_other_knot_stands(change):
    assert not why_rejected(**change)
