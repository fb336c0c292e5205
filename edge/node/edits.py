"""Notices that a recipe or the order list has been edited, and loads it on a thread of its own."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.cutting.products import Order
from edge.errors import InputError
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.messages import ReplaceRecipe
from edge.node.settings import fitted_to_saw
from edge.orders.order_list import read_orders, why_never_filled
from edge.recipe import Recipe, load_recipe

LOOK_EVERY_S = 0.5
_RETRY_LOOKS = 10  # The cure for a refused edit may lie in a file that is not watched yet.

log = logging.getLogger(__name__)


class Edit(NamedTuple):
    """What has passed its checks, and why the rest has not."""

    recipes: tuple[ReplaceRecipe, ...]
    orders: tuple[Order, ...] | None  # None to keep those in use
    problem: str


class EditWatcher:
    def __init__(self, loaded: LoadedRecipes) -> None:
        self._loaded, self._recipes, self._orders = loaded, list(loaded.recipes), loaded.orders
        self._order_list = [Path(loaded.settings.orders)] if loaded.settings.orders else []
        self._last_seen = self._stamps()
        self._last_loaded: Sequence[object] = ()  # A file may have changed while the node was starting.
        self._problem, self._looks = "", 0

    def look(self) -> Edit | None:
        """Files are read only when they are as they were at the last look, so that none is read half written."""
        before, self._last_seen = self._last_seen, self._stamps()
        self._looks += 1
        retry = bool(self._problem) and not self._looks % _RETRY_LOOKS
        if self._last_seen != before or (self._last_seen == self._last_loaded and not retry):
            return None
        self._last_loaded = self._last_seen
        problems: list[str] = []
        recipes, replacements = self._read_recipes(problems)
        orders = self._read_orders(recipes, problems)
        for order in orders:  # They are the old ones, if the list was refused.
            if cause := why_never_filled(order, recipes):
                problems.append(f"the edited recipe could never fill order {order.name!r}: {cause}")
                recipes, replacements = self._recipes, []
                break
        if (problem := "; ".join(problems)) and problem != self._problem:
            log.warning("an edit is refused, and changes nothing: %s", problem)
        for new in replacements:
            log.info("recipe %s is now version %s", new.rules.name, new.rules.version)
        if orders_changed := orders != self._orders:
            log.info("the order list now has %d rows", len(orders))
        self._recipes, self._orders, self._problem = recipes, orders, problem
        return Edit(tuple(replacements), orders if orders_changed else None, problem)

    def _read_recipes(self, problems: list[str]) -> tuple[list[Recipe], list[ReplaceRecipe]]:
        """All of them, with the old in place of each that is refused; and those that have changed."""
        recipes, replacements = list(self._recipes), []
        for index, old in enumerate(self._recipes):
            try:
                new = fitted_to_saw(load_recipe(old.files[0]), self._loaded.settings)
                if new.version != old.version:
                    replacements.append(ReplaceRecipe(index, new, self._loaded.inspectors_for_edit(old, new)))
                recipes[index] = new
            except InputError as error:
                problems.append(str(error))
        return recipes, replacements

    def _read_orders(self, recipes: Sequence[Recipe], problems: list[str]) -> tuple[Order, ...]:
        for path in self._order_list:
            try:
                orders = read_orders(path, recipes)
                self._loaded.check_thickness((), orders)
                return orders
            except InputError as error:
                problems.append(str(error))
        return self._orders

    def _stamps(self) -> list[tuple[int, ...]]:
        return [_stamp(path) for path in (*(path for r in self._recipes for path in r.files), *self._order_list)]


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


@contextlib.contextmanager
def watching_for_edits(loaded: LoadedRecipes, apply: Callable[[Edit], None]) -> Iterator[None]:
    watcher, stop = EditWatcher(loaded), threading.Event()

    def watch() -> None:
        while not stop.wait(LOOK_EVERY_S):
            try:
                edit = watcher.look()
            except Exception as error:  # The node goes on with what it has.
                log.exception("an edit could not be loaded")
                edit = Edit((), None, f"an edit could not be loaded: {error!r}")
            if edit:
                apply(edit)

    thread = threading.Thread(target=watch, name="edits", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(1)
