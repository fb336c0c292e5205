"""The one table of defect kinds: how each is searched for, scored and drawn.

A kind that is not listed, such as a mill's own, has the defaults of `Kind`. A recipe can set `trace`, `edge_only` and
`group` for any kind, and takes them from here where it does not.
"""

import re
from typing import NamedTuple

NAME_RULE = "up to 32 of a-z, 0-9 and _, starting with a letter"


class Kind(NamedTuple):
    colour: str = ""  # on pages; without one it gets a colour from its name
    trace: bool = False  # Its length is measured along its straight segments.
    edge_only: bool = False  # It is reported only where it reaches an edge of the board.
    group: str = ""  # A network first finds one of the group, and then says which. List the mildest kind first.
    scored_as: tuple[str, ...] = ()  # its rows in a score, if not one row under its own name
    thin_or_small: bool = False  # It may fill very little of a box that is drawn round it.
    may_be_black: bool = True  # If not, it cannot account for a place where no wood shows.


class UnsureLabel(NamedTuple):
    """A label that names no one kind. A report of a kind that it may be is neither right nor wrong there."""

    may_be: tuple[str, ...]
    scored_as: tuple[str, ...] = ()  # the rows of a score in which it must still be found


ANY_KNOT = "knot"
ANY_DEFECT = "defect"  # a network's output that is high on every defect, even where no kind is sure
HARMLESS = "clear"  # a taught output that is high on dark patches which a mill calls clear wood
BLEMISH, BREAK = "blemish", "break"
KINDS = {
    "sound_knot": Kind("#00d659", group=ANY_KNOT, scored_as=(ANY_KNOT,), thin_or_small=True, may_be_black=False),
    "dead_knot": Kind("#ff4d00", group=ANY_KNOT, scored_as=(ANY_KNOT, "dead_knot"), thin_or_small=True),
    "knot_hole": Kind("#ff4fd8", group=ANY_KNOT, scored_as=(ANY_KNOT, "dead_knot"), thin_or_small=True),
    "crack": Kind("#d4003c", trace=True, thin_or_small=True),
    "pith": Kind("#8a4dff", thin_or_small=True),
    "resin": Kind("#ffe83b", thin_or_small=True),
    "blue_stain": Kind("#35b6ff", may_be_black=False),
    "rot": Kind("#ff8fa3"),
    "insect_hole": Kind("#5ffbf1", thin_or_small=True),
    "wane": Kind("#c6ff5e", edge_only=True),
    BLEMISH: Kind("#ffffff"),
    BREAK: Kind("#ff1f1f", thin_or_small=True),
}
# The kinds of each group, mildest first.
GROUPS = {
    group: tuple(name for name, kind in KINDS.items() if kind.group == group)
    for group in dict.fromkeys(kind.group for kind in KINDS.values() if kind.group)
}
KNOTS = GROUPS[ANY_KNOT]
UNSURE_LABELS = {
    "cracked_knot": UnsureLabel((*KNOTS, "crack"), scored_as=(ANY_KNOT,)),
    "quartzity": UnsureLabel(("pith",)),
    "overgrown": UnsureLabel(KNOTS),
}


def kind_named(name: str) -> Kind:
    return KINDS.get(name, Kind())


def is_kind_name(name: str) -> bool:
    """Whether `name` follows `NAME_RULE`, and so can stand in a TOML key, a file's name and a line of protocol."""
    return bool(re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name))
