"""From examples to a checked recipe: has each kind taught, and takes back whatever scores worse."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from edge.errors import InputError
from edge.files.shipped import find_table
from edge.kinds import ANY_DEFECT, ANY_KNOT, HARMLESS
from edge.labels.labelled import Labelled
from edge.labels.scoring import rows_of
from edge.recipe import Recipe, load_recipe
from edge.recipe.detectors import CellsSettings
from edge.teach.add_on.course import STEPS, Course, mark_all
from edge.teach.add_on.layers import add_ons_in
from edge.teach.boxes import shrink_box_labels
from edge.teach.checking import harmful_changes
from edge.teach.dataset import Example, hold_out, paste_on_clear_wood
from edge.teach.draft import Draft
from edge.teach.evaluate import Scores, score_recipe
from edge.teach.method import NEEDS_PYTORCH, Method, choose_detectors, correctable_kinds, main_network
from edge.teach.network.cells import CARRY_OVER_STEPS, can_teach_cells
from edge.teach.rot import teach_rot
from edge.teach.sapwood import teach_sapwood
from edge.teach.surface import teach_surface
from edge.teach.whole_network import teach_whole_network
from edge.teach.window import teach_window
from edge.vision.weights import load_weights

_PLAIN_NAMES = {ANY_DEFECT: "unexplained defects", HARMLESS: "dark patches"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    changed: list[str]  # kinds
    held_out: tuple[Scores, Scores]  # before and after
    on_all: tuple[Scores, Scores]


def teach_recipe(examples: Sequence[Example], start: Recipe, method: Method, source: Path, path: Path) -> Outcome:
    """Write a whole recipe at `path`, in a new folder. The folder above that one takes scratch files."""
    return _Teaching(examples, start, method, source, path).run()


class _Teaching:
    def __init__(self, examples: Sequence[Example], start: Recipe, method: Method, source: Path, path: Path) -> None:
        self._start, self._method, self._path = start, method, path
        self._chosen = choose_detectors(examples, start, method, source)
        self._correctable = correctable_kinds(start, method)
        learnt, held = hold_out(examples, list(self._chosen), method.hold_out, method.seed)
        log.info("teaching on %d pictures; %d more, of other boards, are held out", len(learnt), len(held))
        self._examples, self._learnt, self._held = [*learnt, *held], slice(len(learnt)), slice(len(learnt), None)
        self._pictures = paste_on_clear_wood(self._examples, self._examples)
        self._labelled_kinds = {kind for each in examples for kind in each.defects}
        self._scored = [*start.detect, *self._chosen]
        tables = path.parent.with_name(f"{path.parent.name}.tables")
        tables.mkdir()
        self._draft = Draft(start, tables, start.surface, main_network(start))
        self._network = find_table(self._draft.network, start.folder)
        self._taken_back: set[str] = set()

    def run(self) -> Outcome:
        learnt, held = self._learnt, self._held
        before = score_recipe(self._start, self._pictures[held], self._scored)
        all_before = before + score_recipe(self._start, self._pictures[learnt], self._scored)
        if not self._method.detector and self._method.adds_on:
            self._spare_good_tables(all_before)

        network = None if self._method.from_scratch else self._network
        labels = shrink_box_labels([each.labelled for each in self._examples], network)
        shrunk = [replace(example, labelled=each) for example, each in zip(self._examples, labels, strict=True)]
        tight = [each.labelled for each in paste_on_clear_wood(shrunk, shrunk)]
        course = self._course(tight) if self._method.adds_on else None
        self._teach_tables([each.labelled for each in shrunk[learnt]], tight[learnt])

        def finish(new: slice) -> None:
            """Teach the surface and the add-on, on these pictures and all before them."""
            # A patch of a defect is no sample of the wood's usual looks.
            pairs = zip(tight[new], shrunk[new], strict=True)
            wood = [picture for picture, each in pairs if not (each.labelled.patch and each.defects)]
            draft = self._draft
            draft.surface = teach_surface(wood, draft.surface)
            shown = range(new.stop or len(tight))
            if course and (outputs := course.outputs_taught_by(shown) - self._taken_back):
                draft.add_on, draft.outputs = course.learn(shown), outputs

        finish(learnt)
        after = Scores()
        if self._pictures[held]:
            after = self._checked(self._pictures[held], before, "the held-out boards")[1]
            finish(held)  # The trial is over, and a correction on a held-out board must be learnt too.
        recipe, all_after = self._checked(self._pictures, all_before, "all the boards")
        changed = {_PLAIN_NAMES.get(name, name) for name in self._draft.changed()}
        return Outcome(recipe, sorted(changed), (before, after), (all_before, all_after))

    def _spare_good_tables(self, scores: Scores) -> None:
        """Tables are taught from nothing, so they stay unless they have faults that an add-on cannot mend."""
        for kind in [kind for kind, name in self._chosen.items() if name != "cells" and kind in self._start.detect]:
            tally = scores.totals[rows_of(kind)[-1]]
            if tally.found == tally.labelled and (not tally.false or kind in self._correctable):
                del self._chosen[kind]

    def _course(self, tight: Sequence[Labelled]) -> Course | None:
        start, method, weights = self._start, self._method, load_weights(self._network)
        shipped = load_recipe("softwood").detect
        new = [kind for kind, name in self._chosen.items() if name == "cells"]
        for kind in new:
            if kind != ANY_KNOT and (
                kind not in self._correctable or not isinstance(start.detect[kind], CellsSettings)
            ):
                usual = shipped.get(kind) if kind in weights.outputs else None
                settings = usual if isinstance(usual, CellsSettings) else CellsSettings(close_up_share=0)
                self._draft.detectors[kind] = structs.replace(settings, network=self._draft.network)
        kinds = {*new, *(kind for kind in self._correctable if kind not in self._chosen)}
        if not kinds:
            return None
        known = {kind: each for kind, each in self._draft.detectors.items() if kind in weights.outputs}
        looking = start.detect | known
        if self._network not in structs.replace(start, detect=looking).networks().values():
            looking[ANY_DEFECT] = CellsSettings(network=self._draft.network)  # It only has the network run.
        # Labels that name no defect at all say that their wood is clear of every kind.
        drawn = [
            replace(
                each.labelled, all_kinds=each.labelled.all_kinds or not (self._labelled_kinds and each.labelled.legend)
            )
            for each in self._pictures
        ]
        named = {*self._labelled_kinds, *method.kinds}
        marked = mark_all(
            structs.replace(start, detect=looking), str(self._network), drawn, tight, sorted(kinds), named
        )
        if not any(picture.lessons for picture in marked):
            return None
        if not can_teach_cells():
            if not self._chosen:
                raise InputError(NEEDS_PYTORCH)
            log.warning("the mistakes of the other kinds are not taught, since %s", NEEDS_PYTORCH)
            return None
        if earlier := add_ons_in(weights):
            log.info(
                "%s has %d add-on(s), and each takes time; teaching all labels at once needs only one",
                start.name,
                earlier,
            )
        return Course(marked, start.detect | self._draft.detectors, weights, method.steps or STEPS, method.seed)

    def _teach_tables(self, labels: Sequence[Labelled], pictures: Sequence[Labelled]) -> None:
        """`pictures` is `labels`, with each patch laid on clear wood."""
        method, detectors, folder = self._method, self._draft.detectors, self._draft.tables
        for kind, name in self._chosen.items():
            if name == "window":
                cube = folder / f"taught_{kind}.cube"
                detectors[kind] = teach_window(labels, pictures, kind, cube, method.ratio, method.bits, method.seed)
            elif name == "rot":
                detectors[kind] = teach_rot(pictures, kind, folder, bits=method.bits, seed=method.seed)
            elif name == "sapwood":
                detectors[kind] = teach_sapwood(labels, kind, folder / f"taught_{kind}.sap", method.seed)
        if not method.adds_on and (kinds := [kind for kind, name in self._chosen.items() if name == "cells"]):
            examples, steps = self._examples[self._learnt], method.steps or CARRY_OVER_STEPS
            teach_whole_network(
                self._draft, examples, labels, kinds, afresh=method.from_scratch, steps=steps, seed=method.seed
            )

    def _checked(self, pictures: Sequence[Example], before: Scores, title: str) -> tuple[Recipe, Scores]:
        def scores_without(names: set[str]) -> Scores:
            return score_recipe(self._draft.without(names).write(self._path), pictures, self._scored)

        names, after = harmful_changes(self._draft.changed(), before, scores_without, title)
        self._draft = self._draft.without(names)
        self._taken_back |= names
        return self._draft.write(self._path), after
