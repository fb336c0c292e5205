"""The recipes and orders in force: it notices edits of their files, and lays the page's edits over them."""

import contextlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import ValidationError
from msgspec.structs import replace

from edge.cutting.products import Order
from edge.errors import InputError
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.messages import ReplaceRecipe
from edge.node.page.messages import NotNow, PageEdit, PageEdits, Subject, as_plain_json
from edge.node.page.saved_edits import (
    ORDERS,
    RECIPE,
    FromFiles,
    InForce,
    lay_over,
    own_files_digests,
    read_edits,
    save_edits,
    unreadable,
)
from edge.node.settings import fitted_to_saw
from edge.orders import programme
from edge.orders.order_list import read_orders, why_never_filled
from edge.recipe import Recipe, load_recipe

_RETRY_LOOKS = 10  # The cure for a refused edit may lie in a file that is not watched yet.

log = logging.getLogger(__name__)


class Edit(NamedTuple):
    """What has passed its checks, and why the rest has not."""

    recipes: tuple[ReplaceRecipe, ...] = ()
    orders: tuple[Order, ...] | None = None  # None to keep those in use, like the next
    from_page: PageEdits | None = None
    chosen: str | None = None  # the name of the recipe to use
    problem: str = ""
    ended: tuple[tuple[Subject, Any], ...] = ()  # the page's edits that a file has taken the place of
    unfit: tuple[tuple[Subject, Any], ...] = ()  # those that a node could not use at its start, or not whole


class EditWatcher:
    """For one thread at a time. Loading a recipe takes seconds."""

    def __init__(self, loaded: LoadedRecipes) -> None:
        self._loaded, self._state = loaded, Path(loaded.settings.state)
        self.in_force = InForce(tuple(loaded.recipes), loaded.orders, {})
        self._order_list = [Path(loaded.settings.orders)] if loaded.settings.orders else []
        self._last_seen = self._stamps()
        self._last_loaded: Sequence[object] = ()  # A file may have changed while the node was starting.
        self._problem, self._lost_edits, self._looks = "", "", 0

    def resume(self) -> Edit:
        """The page's edits from before the node started. If they are not known, it raises InputError.

        The files alone may name another recipe, or orders that were cancelled, so no board may be cut by them.
        """
        edit = self._take_what_fits(read_edits(self._state))
        if self._lost_edits:
            log.warning("%s", self._lost_edits)
        edit = self._with_problem(edit)
        chosen = self._loaded.settings.alone and self.in_force.edits.get(RECIPE)  # Others have it in the saved state.
        return edit._replace(chosen=chosen.value) if chosen else edit

    def change(self, subject: Subject, value: Any) -> Edit:
        """A value of None goes back to what the files say. It raises InputError, and has then changed nothing."""
        if subject.name and subject.name not in [recipe.name for recipe in self.in_force.recipes]:
            raise InputError(f"there is no recipe {subject.name[:60]!r} in the settings")
        edits = {other: edit for other, edit in self.in_force.edits.items() if other != subject}
        edit = self._take(
            self._loaded.from_files, edits if value is None else edits | {subject: PageEdit(value)}, must_save=True
        )
        self._lost_edits = ""
        return self._with_problem(edit._replace(chosen=value) if subject == RECIPE else edit)

    def look(self) -> Edit | None:
        """Files are read only when they are as they were at the last look, so that none is read half written."""
        before, self._last_seen = self._last_seen, self._stamps()
        self._looks += 1
        retry = bool(self._problem) and not self._looks % _RETRY_LOOKS
        if self._last_seen != before or (self._last_seen == self._last_loaded and not retry):
            return None
        self._last_loaded = self._last_seen
        problems: list[str] = []
        recipes = tuple(self._read_recipe(old, problems) for old in self._loaded.from_files.recipes)
        orders, edit = self._read_orders(recipes, problems), Edit()
        # A recipe that is refused does not hold back an order list that suits the old one.
        for tried in recipes, self._loaded.from_files.recipes:
            try:
                edit = self._take(self._from_files(tried, orders), self.in_force.edits)
                break
            except InputError as error:
                problems.append(str(error))
        if (problem := "; ".join(dict.fromkeys(problems))) and problem != self._problem:
            log.warning("an edit is refused, and changes nothing: %s", problem)
        self._problem = problem
        return self._with_problem(edit)

    def _take_what_fits(self, saved: PageEdits) -> Edit:
        """The files may have changed while the node was off. An edit that no longer fits must not take others along.

        Above all, the file's orders must not come back, since a person may have cancelled them on the page.
        """
        files, cause = self._loaded.from_files, None
        of_recipes = [subject for subject in saved if subject.name]
        for left_out in (None, (), *([subject] for subject in of_recipes), of_recipes):
            try:
                edits = saved if left_out is None else self._usable_without(left_out, saved)
                edit = self._take(files, edits)
            except (InputError, OSError, ValidationError) as error:
                cause = cause or error
                continue
            if unfit := tuple((subject, old.value) for subject, old in saved.items() if edits.get(subject) != old):
                self._lost_edits = f"a change that was made on the page is not in use: {cause}"
                self._save(self.in_force.edits, must_save=False)
            return edit._replace(unfit=unfit)
        raise unreadable(self._state, cause)

    def _usable_without(self, left_out: Sequence[Subject], saved: PageEdits) -> PageEdits:
        """The other edits, with only those of the page's orders that can then be filled."""
        edits = {subject: edit for subject, edit in saved.items() if subject not in left_out}
        new = lay_over(self._loaded.from_files, edits, self._loaded.settings)
        usable: list[Order] = []
        for order in new.orders:
            with contextlib.suppress(InputError):
                self._check_orders([order], new.recipes)
                usable.append(replace(order, number=len(usable) + 1))
        if ORDERS not in new.edits or len(usable) == len(new.orders):
            return edits
        return {**edits, ORDERS: replace(edits[ORDERS], value=as_plain_json(usable))}

    def _check_orders(self, orders: Sequence[Order], recipes: Sequence[Recipe]) -> None:
        for order in orders:
            if cause := why_never_filled(order, recipes):
                raise InputError(f"the edited recipe could never fill order {order.name!r}: {cause}")
        self._loaded.check_thickness((), orders)

    def _with_problem(self, edit: Edit) -> Edit:
        return edit._replace(problem="; ".join(filter(None, (self._problem, self._lost_edits))))

    def _from_files(self, recipes: tuple[Recipe, ...], orders: tuple[Order, ...]) -> FromFiles:
        known = zip(recipes, self._loaded.from_files.recipes, self._loaded.from_files.digests, strict=True)
        digests = (digest if new is old else own_files_digests([new])[0] for new, old, digest in known)
        return FromFiles(recipes, orders, tuple(digests))

    def _take(self, files: FromFiles, edits: PageEdits, must_save: bool = False) -> Edit:
        loaded, old, new = self._loaded, self.in_force, lay_over(files, edits, self._loaded.settings)
        self._check_orders(files.orders, files.recipes)  # A start needs this.
        self._check_orders(new.orders, new.recipes)
        replacements = tuple(
            ReplaceRecipe(index, recipe, loaded.inspectors_for_edit(was, recipe))
            for index, (was, recipe) in enumerate(zip(old.recipes, new.recipes, strict=True))
            if recipe.version != was.version
        )
        if new.orders and not old.orders:
            programme.warm_up()
        if must_save or new.edits != edits:
            self._save(new.edits, must_save)
        for replacement in replacements:
            log.info("recipe %s is now version %s", replacement.rules.name, replacement.rules.version)
        if orders_changed := new.orders != old.orders:
            log.info("the order list now has %d rows", len(new.orders))
        loaded.from_files, self.in_force = files, new
        ended = tuple((subject, edit.value) for subject, edit in edits.items() if subject not in new.edits)
        return Edit(replacements, new.orders if orders_changed else None, new.edits, ended=ended)

    def _save(self, edits: PageEdits, must_save: bool) -> None:
        try:
            save_edits(self._state, edits)
        except OSError as error:
            if must_save:  # An edit that has only ended will be found to have ended at the next start too.
                raise NotNow(f"The change cannot be saved, so it was not made: {error.strerror}.") from None

    def _read_recipe(self, old: Recipe, problems: list[str]) -> Recipe:
        try:
            new = fitted_to_saw(load_recipe(old.files[0]), self._loaded.settings)
            self._loaded.check_recipe(new)
            return new
        except InputError as error:
            problems.append(str(error))
            return old

    def _read_orders(self, recipes: Sequence[Recipe], problems: list[str]) -> tuple[Order, ...]:
        for path in self._order_list:
            try:
                orders = read_orders(path, recipes)
                self._loaded.check_thickness((), orders)
                return orders
            except InputError as error:
                problems.append(str(error))
        return self._loaded.from_files.orders

    def _stamps(self) -> list[tuple[int, ...]]:
        return [
            _stamp(path)
            for path in (*(path for r in self._loaded.from_files.recipes for path in r.files), *self._order_list)
        ]


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
