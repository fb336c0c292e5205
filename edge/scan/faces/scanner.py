"""A node's cameras as one scanner. It tells the top camera's events, and joins the other views to each board."""

from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from msgspec.structs import replace

from edge.board import Face, Inspection, Status
from edge.faces import join_views
from edge.scan.events import Began, Ended, Event, Gap, Joined, Sensed, Unseen
from edge.scan.faces.distances import FaceDistances
from edge.scan.faces.matching import FaceScan, ViewMatcher
from edge.scan.next_board import Thickness
from edge.scan.optics.correction import Optics
from edge.scan.scanner import Scanner
from edge.scan.settings import BeltSettings, CameraSettings
from edge.vision.inspector import Inspector

Inspectors = Mapping[Face, Inspector]  # of one recipe

_HEIGHT_STEP_MM = 3  # The optics take some milliseconds over each new height.
_NOTHING = Sensed()


class FacesScanner:
    """With `threaded`, each camera is scanned on a thread of its own. Every call returns when all of them are done."""

    def __init__(
        self,
        cameras: Mapping[Face, CameraSettings],
        belt: BeltSettings,
        optics: Mapping[Face, Optics],
        inspectors: Inspectors,
        match_mm: float,
        threaded: bool = False,
    ) -> None:
        self._offsets_mm, self._match_mm = {face: camera.offset_mm for face, camera in cameras.items()}, match_mm
        self._scanners = {
            face: Scanner(camera, belt_at(face, camera, belt), optics[face], inspectors[face])
            for face, camera in cameras.items()
        }
        self._top, self._others = self._scanners[Face.TOP], [face for face in cameras if face is not Face.TOP]
        self._threads = {face: ThreadPoolExecutor(1, f"scanning-{face}") for face in self._others if threaded}
        if self._threads:
            cv2.setNumThreads(1)  # Its own threads would only contend with these.
        self._matcher, self._distances = ViewMatcher(self._others, match_mm), FaceDistances(cameras, optics)
        self._versions = dict.fromkeys(cameras, "")  # of the recipe of the board in view
        # Each waits for the board that begins here to reach that camera.
        self._changes: dict[Face, deque[tuple[float, Inspector]]] = {face: deque() for face in cameras}
        self.position_mm, self.trigger = self._top.position_mm, self._top.trigger
        self.tail_at_photocell_mm = self._top.tail_at_photocell_mm

    @property
    def speed_mm_s(self) -> float:
        return self._top.speed_mm_s

    @property
    def faults(self) -> dict[str, str]:
        causes = [self._named(face, s.faults["camera"]) for face, s in self._scanners.items() if "camera" in s.faults]
        return self._top.faults | ({"camera": "; ".join(causes)} if causes else {})

    @property
    def warnings(self) -> dict[str, str]:
        return {
            self._named(face, part): self._named(face, cause)
            for face, scanner in self._scanners.items()
            for part, cause in scanner.warnings.items()
        }

    @property
    def counters(self) -> dict[str, int]:
        return {
            name if face is Face.TOP else f"{face}_{name}": count
            for face, scanner in self._scanners.items()
            for name, count in scanner.intake.counters.items()
        }

    @property
    def latest_frames(self) -> dict[Face, np.ndarray]:
        return {face: s.intake.latest for face, s in self._scanners.items() if s.intake.latest is not None}

    def use(self, inspectors: Inspectors) -> None:
        """For the boards that no camera has begun. Every face of a board is inspected by the same recipe."""
        begun_mm = max(self._last_lead_mm(face) for face in self._scanners) if self._others else 0
        for face, changes in self._changes.items():
            changes.append((begun_mm, inspectors[face]))
        self._change_inspectors(now=not self._others)

    def expect(self, announced: tuple[Thickness, ...]) -> None:
        self._top.next_board.announced = announced

    def report_position(self, position_mm: float, now_ns: int) -> None:
        for scanner in self._scanners.values():
            scanner.report_position(position_mm, now_ns)

    def flush(self) -> list[Event]:
        for face in self._others:
            self._scanners[face].flush()
            self._scanners[face].stitching.spoil_board_in_view(Unseen.FLUSHED)
        self._change_inspectors(now=True)
        events = self._take_top(self._top.flush()) if self._others else self._top.flush()
        return [*events, *(self._joined(*matched) for matched in self._matcher.flush())]

    def advance(self, sensed: Sensed, now_ns: int) -> list[Event]:
        if not self._others:
            return self._top.advance(sensed, now_ns)
        own = {face: sensed.for_camera(sensed.other_cameras.get(face, _NOTHING)) for face in self._others}
        running = {
            face: thread.submit(self._scanners[face].advance, own[face], now_ns)
            for face, thread in self._threads.items()
            if own[face].frames or self._scanners[face].stitching.has_frames_waiting
        }
        of_top = self._top.advance(sensed, now_ns)
        for face in self._others:
            found = running[face].result() if face in running else self._scanners[face].advance(own[face], now_ns)
            self._take_other(face, found)
        events = self._take_top(of_top)
        read_to_mm = {face: self._read_to_mm(face) for face in self._scanners}
        events += (self._joined(*matched) for matched in self._matcher.take(read_to_mm))
        self._matcher.forget_before(
            self._last_lead_mm(Face.TOP) if self._top.stitching.finder.busy else read_to_mm[Face.TOP]
        )
        self._change_inspectors()
        return events

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(wait=False)

    def _named(self, face: Face, text: str) -> str:
        return f"{face}: {text}" if self._others else text

    def _last_lead_mm(self, face: Face) -> float:
        return self._scanners[face].stitching.finder.last_lead_mm - self._offsets_mm[face]

    def _read_to_mm(self, face: Face) -> float:
        return self._scanners[face].stitching.read_to_mm - self._offsets_mm[face]

    def _change_inspectors(self, now: bool = False) -> None:
        for face, changes in self._changes.items():
            while changes and (now or self._has_reached(face, changes[0][0])):
                self._scanners[face].next_board.inspector = changes.popleft()[1]

    def _has_reached(self, face: Face, lead_mm: float) -> bool:
        """Whether this camera has begun the board that begins there, or never will."""
        return max(self._last_lead_mm(face) + self._match_mm, self._read_to_mm(face) - self._match_mm) >= lead_mm

    def _take_top(self, events: Iterable[Event]) -> list[Event]:
        passed_on = []
        for event in events:
            self._note(Face.TOP, event)
            if isinstance(event, Ended) and event.status is Status.OK:
                event = event._replace(awaits_faces=True)
                self._matcher.add_top(FaceScan(event, self._versions[Face.TOP]))
            passed_on.append(event)
        return passed_on

    def _take_other(self, face: Face, events: Iterable[Event]) -> None:
        offset_mm = self._offsets_mm[face]
        for event in events:
            self._note(face, event)
            if isinstance(event, Gap):
                event = Ended(event.from_mm, event.to_mm, event.reason)
            if isinstance(event, Ended):
                view = event._replace(lead_mm=event.lead_mm - offset_mm, tail_mm=event.tail_mm - offset_mm)
                self._matcher.add_view(face, FaceScan(view, self._versions[face]))

    def _note(self, face: Face, event: Event) -> None:
        if isinstance(event, Began):
            self._versions[face] = event.inspector.recipe.version
        elif isinstance(event, Ended) and event.inspection:
            for other, height_mm in self._distances.heights_from(face, event.inspection).items():
                if abs(height_mm - (next_board := self._scanners[other].next_board).usual_mm) > _HEIGHT_STEP_MM:
                    next_board.usual_mm = round(height_mm)

    def _joined(self, top: Ended, views: Mapping[Face, Ended]) -> Joined:
        found = self._distances.corrected({Face.TOP: top, **views})
        others: dict[Face, Inspection | str] = {
            face: found[face] if face in found and found[face].cut_status is view.status else view.status
            for face, view in views.items()
        }
        board = join_views(found[Face.TOP], others)
        doubts = (view.status for view in views.values() if view.status not in (Status.OK, Status.NO_BOARD))
        whole = top._replace(
            status=next(doubts, board.cut_status),
            inspection=board,
            thickness_mm=None if board.thickness_mm else top.thickness_mm,  # The edges have set its scale right.
            awaits_faces=False,
            other_pictures={face: view.picture for face, view in views.items() if view.picture is not None},
            other_tops_mm={face: view.top_mm for face, view in views.items()},
            working={
                face: view.working[Face.TOP]._replace(widened=found[face].width_mm / view.inspection.width_mm)
                for face, view in {Face.TOP: top, **views}.items()
                if view.working and view.inspection and view.inspection.width_mm
            },
        )
        return Joined(top, whole)


def belt_at(face: Face, camera: CameraSettings, belt: BeltSettings) -> BeltSettings:
    """The belt as one camera has it. Only the top is lifted towards its camera by a board's thickness."""
    if face is Face.TOP:
        return belt
    return replace(belt, photocell_mm=belt.photocell_mm + camera.offset_mm, stated_thickness_mm=0.0)
