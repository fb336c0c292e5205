"""Random defects for a board."""

from edge.board import Defect


def random_defects(rng, length_mm, count):
    defects = []
    for kind in rng.choice(["sound_knot"] * 4 + ["dead_knot"] * 2 + ["crack", "resin", "pith", "blue_stain"], count):
        across = rng.gamma(3, 4)
        along, y = across if "knot" in kind else rng.gamma(2, 25), rng.uniform(0, length_mm)
        defects.append(Defect(str(kind), (10.0, y, 10 + across, y + along), across * along / 2, 1.0))
    return defects
