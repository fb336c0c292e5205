from tests.support.rendered_scores import clear_boards, usual_boards


def test_natural_figure_is_not_cut_out():
    """Clear boards with bold grain, edges and ends in view, in five tones. False cuts are counted apart from recall."""
    boards = list(clear_boards(60))
    assert {found.cut_status for found, _ in boards} == {"ok"}
    assert sum(lost for _, lost in boards) <= 1


def test_rendered_boards_are_accepted_and_their_defects_found():
    statuses, drawn, hits, false = usual_boards(20)
    assert statuses["ok"] >= 19  # A board that is stained blue all over may be refused.
    assert all(hits[kind] >= 0.75 * drawn[kind] > 0 for kind in ("knot", "crack", "pith", "resin"))
    assert false.total() <= 0.03 * drawn.total()
