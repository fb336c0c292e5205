"""A short form of the long run in `tests/benchmarks/line_faults.py`, and proof that its check of grades can fail."""

import pytest
from msgspec.structs import replace

from edge.node.boards import hand_over
from tests.support.soak import BROKEN_PROMISES, LAYOUTS, soak

pytestmark = pytest.mark.slow
THREE_NODES = LAYOUTS["three nodes, ASCII"]


def test_three_nodes_that_hand_over_keep_every_promise():
    counts = soak(THREE_NODES, 120, seed=1, share=1 / 6)
    assert counts["clear of faults"] > 20 and not any(counts[promise] for promise in BROKEN_PROMISES), counts


def test_if_a_node_hands_on_only_its_own_face_the_third_grades_too_high(monkeypatch):
    pack = hand_over.pack
    monkeypatch.setattr(hand_over, "pack", lambda known: pack(replace(known, others=())))
    assert soak(THREE_NODES, 20, seed=1, share=0)["too high"]
