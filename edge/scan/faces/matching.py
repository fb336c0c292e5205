"""Finds the views that belong to one board. As with ids, only the belt's position says so: order proves nothing."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from edge.board import Face, Status
from edge.scan.board_finder import CLEAR_BELT_MM
from edge.scan.events import Ended, Unseen

_MOST_KEPT = 128  # of each camera's boards


class FaceScan(NamedTuple):
    ended: Ended  # with the positions at which it passes the top camera
    recipe_version: str  # empty if it was not inspected


Matched = tuple[Ended, dict[Face, Ended]]  # the top, and every other face


class ViewMatcher:
    """Each top that it is given comes out once, in order, with a view of every face or the reason for having none."""

    def __init__(self, faces: Sequence[Face], match_mm: float) -> None:
        self._match_mm = match_mm
        self._tops: deque[FaceScan] = deque()
        self._views: dict[Face, deque[FaceScan]] = {face: deque(maxlen=_MOST_KEPT) for face in faces}

    def add_top(self, top: FaceScan) -> None:
        self._tops.append(top)

    def add_view(self, face: Face, view: FaceScan) -> None:
        views, new = self._views[face], view.ended
        last = views[-1].ended if views else None
        if last and not last.inspection and last.status is new.status and abs(new.lead_mm - last.tail_mm) < 1:
            views[-1] = view._replace(ended=last._replace(tail_mm=new.tail_mm))  # A long gap is told in pieces.
        else:
            views.append(view)

    def forget_before(self, position_mm: float) -> None:
        """No top that is still to be given begins before this."""
        position_mm = min(position_mm, self._tops[0].ended.lead_mm) if self._tops else position_mm
        for views in self._views.values():
            while views and views[0].ended.tail_mm < position_mm - self._match_mm:
                views.popleft()

    def take(self, read_to_mm: Mapping[Face, float]) -> Iterator[Matched]:
        """The boards that every camera has seen, or has passed. `read_to_mm` is how far each has come."""
        while self._tops:
            top, views = self._tops[0], {}
            passed_mm = top.ended.tail_mm + 2 * self._match_mm + CLEAR_BELT_MM
            for face in self._views:
                view = self._view_of(top, face)
                if not view and read_to_mm[face] < passed_mm and len(self._tops) < _MOST_KEPT:
                    return
                views[face] = view or _unseen(top.ended, Status.FACE_NOT_SEEN)
            yield self._tops.popleft().ended, views

    def flush(self) -> Iterator[Matched]:
        """Someone may have moved, turned or changed the boards that lie between the cameras."""
        while self._tops:
            top = self._tops.popleft().ended
            yield top, dict.fromkeys(self._views, _unseen(top, Unseen.FLUSHED))
        for views in self._views.values():
            views.clear()

    def _view_of(self, top: FaceScan, face: Face) -> Ended | None:
        for view, recipe_version in self._views[face]:
            if not _overlap(top.ended, view):
                continue
            if view.status is Status.OK and recipe_version != top.recipe_version:
                return view._replace(status=Status.FACE_NOT_SEEN)
            if view.status is Status.OK and abs(view.lead_mm - top.ended.lead_mm) > self._match_mm:
                return view._replace(status=Status.FACES_DISAGREE)
            return view
        return None


def _overlap(one: Ended, other: Ended) -> bool:
    """By more than half of the shorter."""
    shared_mm = min(one.tail_mm, other.tail_mm) - max(one.lead_mm, other.lead_mm)
    return 2 * shared_mm > min(one.tail_mm - one.lead_mm, other.tail_mm - other.lead_mm)


def _unseen(top: Ended, reason: Status | Unseen) -> Ended:
    return Ended(top.lead_mm, top.tail_mm, reason)
