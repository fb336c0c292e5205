import zlib

import msgspec

from edge.board import Defect, Face, Inspection, Status
from edge.node.boards import hand_over
from edge.node.boards.hand_over import HandOver, pack, unpack
from edge.node.boards.key import BoardKey


def test_a_crack_across_the_grain_keeps_its_length_from_node_to_node():
    defects = (
        Defect("crack", (20, 100, 100, 110), 80, 1, traced_length_mm=81.5, face=Face.BOTTOM),
        Defect("dead_knot", (20, 500, 40, 520), 300, 1),
        Defect("crack", (20, 900, 60, 930), 50, 1, traced_length_mm=50.0),
    )
    for _ in range(2):
        known = HandOver.of(BoardKey(1, 0), "face", Inspection(Status.OK, (), 3000, 150), defects)
        defects = unpack(pack(known)).seen_from_behind(3000)
    assert {defect.box_mm[1]: defect.traced_length_mm for defect in defects} == {100: 81.5, 500: 0, 900: 50}


def carried(*defects, thickness_mm=0):
    found = Inspection(Status.OK, defects, 3000, 150, thickness_mm=thickness_mm)
    return hand_over.pack(hand_over.HandOver.of(BoardKey(1, 2), "face", found, defects))


def knot(face):
    return Defect("dead_knot", (5, 100, 15, 120), 200, 1, face=face)


def test_a_node_with_one_camera_hands_over_what_the_first_release_did():
    sent = msgspec.msgpack.decode(zlib.decompress(carried(knot(Face.TOP))))
    assert sent[:8] == [1, 1, 2, "face", 3000, 150, [], [["dead_knot", 50, 1000, 150, 1200, 200]]]
    assert not any(sent[8:])


def test_every_face_is_handed_over_and_turned_over():
    placed = hand_over.unpack(carried(*map(knot, Face), thickness_mm=50)).seen_from_behind(3000)
    assert [(defect.face, defect.nodes_back, defect.box_mm[::2]) for defect in placed] == [
        ("bottom", 1, (135, 145)),
        ("top", 1, (135, 145)),
        ("right", 1, (35, 45)),
        ("left", 1, (35, 45)),
    ]
