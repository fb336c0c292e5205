"""What the user asked of teaching, and which detector each kind then gets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.errors import InputError
from edge.files.shipped import find_table
from edge.kinds import ANY_KNOT, KNOTS
from edge.labels.labelled import CLEAR
from edge.recipe import Recipe
from edge.recipe.detectors import CellsSettings
from edge.teach.add_on.layers import add_ons_in
from edge.teach.dataset import Example, teachable
from edge.teach.network.cells import can_teach_cells
from edge.teach.recipe.draft import moved_to
from edge.vision.weights import load_weights

NEEDS_PYTORCH = "the cell network needs PyTorch: install sawline with its `teach` extra"


@dataclass(frozen=True)
class Method:
    kinds: Sequence[str] = ()  # to teach; none means all that the labels allow
    detector: str | None = None  # for every kind; None chooses for each
    hold_out: float = 0.25
    from_scratch: bool = False
    whole_network: bool = False
    steps: int | None = None
    ratio: float = 2.0
    bits: int = 6
    seed: int = 0

    @property
    def adds_on(self) -> bool:
        return self.detector in (None, "cells") and not (self.from_scratch or self.whole_network)


def main_network(recipe: Recipe) -> str:
    uses = Counter(each.network for each in recipe.detect.values() if isinstance(each, CellsSettings))
    return max(uses, key=uses.__getitem__, default="shipped:softwood.net")


def correctable_kinds(start: Recipe, method: Method) -> list[str]:
    """The kinds that the network already finds. An add-on needs only one mistake to change them."""
    found = moved_to("", start.detect, find_table(main_network(start), start.folder), start.folder)
    knots = {ANY_KNOT, *KNOTS}
    wanted = {*method.kinds, *(knots if knots & set(method.kinds) else ())}
    kinds = [*found, *[ANY_KNOT] * bool(knots & set(found))]
    return [kind for kind in kinds if method.adds_on and (kind in wanted or not wanted)]


def choose_detectors(examples: Sequence[Example], start: Recipe, method: Method, source: Path) -> dict[str, str]:
    """For each kind with labels enough to be taught afresh.

    A kind keeps the detector that it has. A new one gets the network, unless patches are all that show it.
    """
    correctable, chosen = correctable_kinds(start, method), {}
    patches = all(each.labelled.patch for each in examples)
    has_clear_wood = any((each.labelled.mask == CLEAR).any() for each in examples)
    for kind in teachable(examples, method.kinds, correctable, source):
        present = start.detect[kind].__struct_config__.tag if kind in start.detect else None
        new = kind if kind in ("rot", "sapwood") else "window" if patches else "cells"
        name = method.detector or (new if present in (None, "line") else str(present))  # `line` has no tables.
        if kind == ANY_KNOT and kind in correctable:
            name = "cells"
        if has_clear_wood or (name == "cells" and method.adds_on):
            chosen[kind] = name
        elif kind not in correctable:
            raise InputError(f"{source}: no clear wood is labelled; add pictures or patches of wood without defects")
    if "cells" in chosen.values() and not can_teach_cells():
        raise InputError(f"{NEEDS_PYTORCH}, or teach by colour alone with --detector window")
    if (
        method.whole_network
        and not method.from_scratch
        and add_ons_in(load_weights(find_table(main_network(start), start.folder)))
    ):
        raise InputError(f"--whole-network: {start.name} has an add-on; start from the recipe that it was taught from")
    return chosen
