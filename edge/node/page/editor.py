"""Carries out edits, of the mill's files and from the page, and logs the page's. The node never waits for it."""

import contextlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.cutting.products import Order
from edge.errors import InputError
from edge.journal.writer import Journal
from edge.node.edits import Edit
from edge.node.node import Node
from edge.node.page import change_words
from edge.node.page.messages import Change, MakeChange, NotNow, Subject, UndoChange, new_change
from edge.node.page.saved_edits import digest, price_list
from edge.node.page.taught import load_kept

log = logging.getLogger(__name__)


class Editor:
    def __init__(self, node: Callable[[], Node], journal: Journal) -> None:
        """`node` gives the one that runs now, since the simulator starts new ones."""
        self._current_node, self._journal = node, journal
        self._lock = threading.Lock()

    @property
    def _node(self) -> Node:
        return self._current_node()

    def look_at_files(self) -> None:
        with self._lock:
            try:
                if edit := self._node.watcher.look():
                    self._node.take_edit(edit)
            except Exception as error:  # The node goes on with what it has.
                log.exception("an edit could not be loaded")
                self._node.take_edit(Edit(problem=f"an edit could not be loaded: {error!r}"))

    def make(self, request: MakeChange) -> Change:
        with self._lock:
            if request.version not in ("", self._version(request.subject)):
                raise NotNow("Someone else has changed this meanwhile. Look at it again.")
            return self._change(request.who, request.subject, request.value)

    def undo(self, request: UndoChange) -> Change:
        who, change = request
        with self._lock:
            if change.ends_with_node:
                if change.boot != self._node.handler.boot:
                    raise NotNow("The node has started again since, so there is nothing to undo.")
            elif self._value(change.subject) != change.after:
                raise NotNow("This has been changed again since. Undo the later change first.")
            return self._change(who, change.subject, change.before, change.id)

    def _change(self, who: str, subject: Subject, value: Any, undoes: str = "") -> Change:
        node = self._node
        if why := node.view.locked.get(subject.kind):
            raise NotNow(why)
        before: Any
        if subject.kind == "alarms":
            before, names = not value, node.call(lambda: node.clear_alarms(value))
            text = change_words.alarms(names, value)
        elif subject.kind == "saw":
            before = node.call(lambda: node.move_in_saw_queue(int(subject.name), value))
            text = change_words.saw(subject.name, value)
        else:
            before, old = self._value(subject), self._node.watcher.in_force
            if subject.kind == "recipe" and value not in [recipe.name for recipe in old.recipes]:
                raise InputError(f"there is no recipe {str(value)[:60]!r} in the settings")
            edit = self._node.watcher.change(subject, value)
            text = self._words(subject, value, old.orders, {r.name: price_list(r) for r in old.recipes})
            node.take_edit(edit)
            with contextlib.suppress(NotNow):  # It is saved, and a node that is slow will still take it.
                node.call(lambda: None)
        return self._log(who, subject, text, before, value, undoes)

    def _value(self, subject: Subject) -> Any:
        if subject.kind == "recipe":
            view = self._node.view
            return None if view.recipe is None else view.recipes[view.recipe].name
        edit = self._node.watcher.in_force.edits.get(subject)
        return edit and edit.value

    def _version(self, subject: Subject) -> str:
        now = self._node.watcher.in_force
        return next((recipe.version for recipe in now.recipes if recipe.name == subject.name), digest(now.orders))

    def _words(self, subject: Subject, value: Any, old_orders: tuple[Order, ...], old_prices: dict[str, Any]) -> str:
        now = self._node.watcher.in_force
        match subject.kind:
            case "prices":
                new = next(price_list(recipe) for recipe in now.recipes if recipe.name == subject.name)
                return change_words.prices(subject.name, old_prices[subject.name], new)
            case "orders":
                return change_words.orders(old_orders, now.orders)
            case "taught" if value:
                name = load_kept(Path(self._node.loaded.settings.state), value).name
                return f"Loaded the taught recipe {name} in the place of {subject.name}."
            case "taught":
                return f"Went back to the file of the recipe {subject.name}."
            case "recipe":
                return f"Chose the recipe {value}."
        return f"Began the batch {value}." if value else "Ended the batch."

    def _log(self, who: str, subject: Subject, text: str, before: Any, after: Any, undoes: str = "") -> Change:
        change = new_change(self._node.handler.boot, who, subject, text, before, after, undoes)
        log.info("changed by %s: %s", who, change.text)
        self._journal.note(change.event())
        self._journal.flush(1.0)  # So that the page finds it at once.
        return change
