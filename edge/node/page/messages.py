"""All that the node and the page's process tell each other."""

import secrets
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct, json, to_builtins

from edge.board import Face
from edge.cutting.products import Order
from edge.errors import InputError
from edge.journal.events import Event
from edge.machines.saw_station import SawView, WaitingBoard
from edge.orders.book import Progress
from edge.recipe import Recipe

CHANGE_EVENT = "change"  # its kind in the journal


class NotNow(InputError):
    """A change that is sound, and that this node cannot take as things stand."""


class ActiveAlarm(NamedTuple):
    code: str
    cause: str
    since_s: float
    can_clear: bool

    def __str__(self) -> str:
        return f"{self.code.replace('_', ' ')}: {self.cause}"


class Subject(NamedTuple):
    """A thing that the page can change."""

    kind: Literal["recipe", "prices", "taught", "orders", "batch", "alarms", "saw", "upload", "correction"]
    name: str = ""  # which one, if there are several


class PageEdit(Struct, frozen=True):
    value: Any  # as a `Change` has it
    covers: str | None = None  # a digest of what it lies over; None for an edit that is new


PageEdits = Mapping[Subject, PageEdit]


class NodeView(NamedTuple):
    """How the node is. The page is sent the fields that have changed."""

    time_s: float
    boot: int
    state: str
    why_not: str  # a good board would not be cut now
    recipes: tuple[Recipe, ...]
    recipe: int | None  # the one in use
    from_page: PageEdits
    batch: str
    alarms: tuple[ActiveAlarm, ...]
    counters: Mapping[str, int]
    belt_mm_s: float
    order_list: tuple[Order, ...]
    order_counts: tuple[tuple[int, int], ...]  # made and coming; apart, so that a long list is not sent for each board
    saw: SawView | None  # on a node with a pusher
    queue: tuple[WaitingBoard, ...]
    locked: Mapping[str, str]  # why not, by the kind of change

    @property
    def taught(self) -> dict[str, str]:
        """The id of each that is loaded, by the name of the recipe whose place it takes."""
        return {subject.name: edit.value for subject, edit in self.from_page.items() if subject.kind == "taught"}

    @property
    def orders(self) -> list[Progress]:
        return [Progress(order, *counts) for order, counts in zip(self.order_list, self.order_counts, strict=True)]


class Change(Struct, frozen=True):
    """An entry in the log. Its values are plain JSON, in which None stands for what the mill's own files say."""

    id: str
    time_s: float
    boot: int
    who: str
    subject: Subject
    text: str
    before: Any
    after: Any
    undoes: str = ""

    @property
    def ends_with_node(self) -> bool:
        return self.subject.kind in ("alarms", "saw")

    def event(self) -> Event:
        return Event(CHANGE_EVENT, self.time_s, to_builtins(self))


def as_plain_json(value: object) -> Any:
    """As it will come back from the log."""
    return json.decode(json.encode(value))


def new_change(boot: int, who: str, subject: Subject, text: str, before: Any, after: Any, undoes: str = "") -> Change:
    text = f"Undid a change. {text}" if undoes else text
    return Change(secrets.token_hex(8), time.time(), boot, who, subject, text, before, after, undoes)


class MakeChange(NamedTuple):
    """Answered by a `Change`, like the next."""

    who: str
    subject: Subject
    value: Any
    version: str = ""  # of what the person was looking at, if that matters


class UndoChange(NamedTuple):
    who: str
    change: Change


class GetPicture(NamedTuple):
    """Answered by a `CameraPicture`, or by None."""

    face: Face


class CameraPicture(NamedTuple):
    age_s: float
    size_px: tuple[int, int]
    whole: np.ndarray  # reduced
    middle: np.ndarray


Request = MakeChange | UndoChange | GetPicture | None  # None only shows that the page is alive.


class Answer(NamedTuple):
    serial: int  # the request's
    value: object  # or the error
