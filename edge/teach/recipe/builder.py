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
from edge.teach.add_on.lessons import Marked
from edge.teach.boxes import shrink_box_labels
from edge.teach.dataset import Example, hold_out, paste_on_clear_wood
from edge.teach.network.cells import CARRY_OVER_STEPS, can_teach_cells
from edge.teach.recipe.checking import harmful_changes
from edge.teach.recipe.draft import Draft
from edge.teach.recipe.evaluate import Scores, score_recipes
from edge.teach.recipe.method import NEEDS_PYTORCH, Method, choose_detectors, correctable_kinds, main_network
from edge.teach.recipe.surface import teach_surface
from edge.teach.recipe.whole_network import teach_whole_network
from edge.teach.rot import teach_rot
from edge.teach.sapwood import teach_sapwood
from edge.teach.window import teach_window
from edge.vision.weights import load_weights

_FEW_BOARDS, _MORE_TURNS = 12, 3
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


def _usual_settings(kind: str) -> CellsSettings:
    """The close-up network is not taught, so it has no say in a new kind."""
    shipped = load_recipe("softwood").detect.get(kind)
    return shipped if isinstance(shipped, CellsSettings) else CellsSettings(close_up_share=0)


class _Teaching:
    def __init__(self, examples: Sequence[Example], start: Recipe, method: Method, source: Path, path: Path) -> None:
        self._start, self._method, self._path = start, method, path
        self._chosen = choose_detectors(examples, start, method, source)
        self._correctable = correctable_kinds(start, method)
        learnt, held = hold_out(examples, list(self._chosen), method.hold_out, method.seed)
        log.info("teaching on %d pictures of %d boards", len(examples), len({each.board for each in examples}))
        self._examples, self._learnt = [*learnt, *held], slice(len(learnt))
        self._pictures = paste_on_clear_wood(self._examples, self._examples)
        self._labelled_kinds = {kind for each in examples for kind in each.defects}
        self._scored = [*start.detect, *self._chosen]
        tables = path.parent.with_name(f"{path.parent.name}.tables")
        tables.mkdir()
        self._draft = Draft(start, tables, start.surface, main_network(start))
        self._network = find_table(self._draft.network, start.folder)
        self._taken_back: set[str] = set()

    def run(self) -> Outcome:
        draft, learnt, everything = self._draft, self._learnt, range(len(self._pictures))
        all_before = score_recipes([(self._start, self._pictures)], self._scored)
        if not self._method.detector and self._method.adds_on:
            self._spare_good_tables(all_before)

        network = None if self._method.from_scratch else self._network
        labels = shrink_box_labels([each.labelled for each in self._examples], network)
        shrunk = [replace(example, labelled=each) for example, each in zip(self._examples, labels, strict=True)]
        tight = [each.labelled for each in paste_on_clear_wood(shrunk, shrunk)]
        course = self._course(tight) if self._method.adds_on else None
        self._teach_tables([each.labelled for each in shrunk[learnt]], tight[learnt])
        # A patch of a defect is no sample of the wood's usual looks.
        wood = [n for n, each in enumerate(shrunk) if not (each.labelled.patch and each.defects)]
        draft.surface = teach_surface([tight[n] for n in wood if n < learnt.stop], draft.surface)

        def with_add_on(shown: Sequence[int]) -> Draft:
            outputs = course.outputs_taught_by(shown) - self._taken_back if course else set()
            return replace(draft, add_on=course.learn(shown), outputs=outputs) if course and outputs else draft

        trials = [
            (with_add_on([n for n in everything if n not in held]), [self._pictures[n] for n in held])
            for held in self._held_out_in_turn()
        ]
        before = score_recipes([(self._start, held) for _, held in trials], self._scored)
        after = self._check(trials, before, "the held-out boards")

        # A correction on a held-out board must be learnt too, now that the trial is over.
        draft.surface = teach_surface([tight[n] for n in wood if n >= learnt.stop], draft.surface)
        final = with_add_on(everything)
        all_after = self._check([(final, self._pictures)], all_before, "all the boards")
        final = final.without(self._taken_back)
        changed = sorted(_PLAIN_NAMES.get(name, name) for name in final.changed())
        return Outcome(final.write(self._path), changed, (before, after), (all_before, all_after))

    def _held_out_in_turn(self) -> list[Sequence[int]]:
        """One or two boards show little. An add-on is quick to teach, so of a few boards each gets its turn."""
        first = range(self._learnt.stop, len(self._examples))
        boards = list(dict.fromkeys(each.board for each in self._examples[self._learnt]))
        only_add_on = self._method.adds_on and set(self._chosen.values()) <= {"cells"}
        if not first or not only_add_on or len({each.board for each in self._examples}) > _FEW_BOARDS:
            return [first] if first else []
        turns = [boards[n::_MORE_TURNS] for n in range(min(_MORE_TURNS, len(boards)))]
        return [first, *([n for n, each in enumerate(self._examples) if each.board in turn] for turn in turns)]

    def _spare_good_tables(self, scores: Scores) -> None:
        """Tables are taught from nothing, so they stay unless they have faults that an add-on cannot mend."""
        for kind in [kind for kind, name in self._chosen.items() if name != "cells" and kind in self._start.detect]:
            tally = scores.totals[rows_of(kind)[-1]]
            if tally.found == tally.labelled and (not tally.false or kind in self._correctable):
                del self._chosen[kind]

    def _course(self, tight: Sequence[Labelled]) -> Course | None:
        """None if an add-on has nothing to learn."""
        start, method, weights = self._start, self._method, load_weights(self._network)
        cells = [kind for kind, name in self._chosen.items() if name == "cells"]
        kinds = {*cells, *(kind for kind in self._correctable if kind not in self._chosen)}
        for kind in cells:
            if kind != ANY_KNOT and not (kind in self._correctable and isinstance(start.detect[kind], CellsSettings)):
                self._draft.detectors[kind] = structs.replace(_usual_settings(kind), network=self._draft.network)
        marked = self._marked(tight, sorted(kinds), weights.outputs) if kinds else []
        if not any(picture.lessons for picture in marked):
            return None
        if not can_teach_cells():
            if not self._chosen:
                raise InputError(NEEDS_PYTORCH)
            log.warning("the mistakes of the other kinds are not taught, since %s", NEEDS_PYTORCH)
            return None
        if add_ons_in(weights):
            log.info("%s has an add-on, and each takes time; teaching all labels at once needs only one", start.name)
        return Course(marked, start.detect | self._draft.detectors, weights, method.steps or STEPS, method.seed)

    def _marked(self, tight: Sequence[Labelled], kinds: Sequence[str], outputs: Sequence[str]) -> list[Marked]:
        detectors = self._start.detect | {kind: each for kind, each in self._draft.detectors.items() if kind in outputs}
        recipe = structs.replace(self._start, detect=detectors)
        if self._network not in recipe.networks().values():  # Some detector must have the network run.
            recipe.detect[ANY_DEFECT] = CellsSettings(network=self._draft.network)
        # Labels that name no defect at all say that their wood is clear of every kind.
        drawn = [each.labelled for each in self._pictures]
        drawn = [each if self._labelled_kinds and each.legend else replace(each, all_kinds=True) for each in drawn]
        return mark_all(recipe, str(self._network), drawn, tight, kinds, {*self._labelled_kinds, *self._method.kinds})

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

    def _check(self, trials: Sequence[tuple[Draft, Sequence[Example]]], before: Scores, title: str) -> Scores:
        """Take back what does harm on the pictures of these drafts, and give the scores without it."""

        def scores_without(names: set[str]) -> Scores:
            runs = ((draft.without(names | self._taken_back).write(self._path), some) for draft, some in trials)
            return score_recipes(runs, self._scored)

        changed = {name for draft, _ in trials for name in draft.changed()} - self._taken_back
        names, after = harmful_changes(changed, before, scores_without, title)
        self._taken_back |= names
        return after
