from edge.board import Defect, Face, Inspection, Status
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
