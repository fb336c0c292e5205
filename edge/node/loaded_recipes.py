"""The parts of a node that are slow to make: its optics, its orders, and an inspector for each recipe and camera."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import numpy as np

from edge.board import Face
from edge.cutting import optimiser
from edge.cutting.products import Order
from edge.errors import InputError
from edge.node.end_view import EndInspector
from edge.node.page.saved_edits import FromFiles, own_files_digests
from edge.node.settings import NodeSettings
from edge.orders import programme
from edge.orders.order_list import read_orders
from edge.orders.thickness import check_thickness
from edge.recipe import Recipe
from edge.scan.faces.scanner import Inspectors, belt_at
from edge.scan.optics.correction import Optics, load_optics
from edge.scan.sensors import frame_size_px
from edge.vision.inspector import Inspector
from edge.vision.strip_pipeline import StripPipeline

_BELT_BGR, _WOOD_BGR = (24, 24, 18), (120, 170, 210)
_Networks = frozenset[tuple[Path, int]]  # files, and their checksums


class LoadedRecipes:
    def __init__(self, settings: NodeSettings, recipes: Sequence[Recipe]) -> None:
        self.settings, self.recipes = settings, list(recipes)
        self.orders = read_orders(Path(settings.orders), recipes) if settings.orders else ()
        self.from_files = FromFiles(tuple(recipes), self.orders, own_files_digests(recipes))  # without the page's edits
        self.optics: dict[Face, Optics] = {}
        for face, camera in settings.cameras.items():
            with self._naming(face):
                self.optics[face] = load_optics(camera)
        # A camera has one board open, so recipes with the same networks can share the 70 MB that a long one takes.
        self._pipelines: WeakValueDictionary[tuple[Face, _Networks], StripPipeline] = WeakValueDictionary()
        self.inspectors = [self._inspectors(recipe) for recipe in recipes]

    def inspectors_for_edit(self, old: Recipe, new: Recipe) -> Inspectors:
        """Checked and ready. It touches no working arrays, so they may be made while a board is being inspected."""
        self.check_recipe(new)
        in_use = list(self._pipelines.values())
        inspectors = self._inspectors(new)
        if self.settings.view == "face" and (new.detect != old.detect or inspectors[Face.TOP].pipeline not in in_use):
            inspectors[Face.TOP].warm_up()
        return inspectors

    def check_recipe(self, recipe: Recipe) -> None:
        self._check_scale(recipe)
        self.check_thickness([recipe], ())

    def check_scale(self) -> None:
        """A node that would refuse every board should say so before the first."""
        for recipe in self.recipes:
            self._check_scale(recipe)

    def check_thickness(self, recipes: Sequence[Recipe], orders: Sequence[Order]) -> None:
        """With no controller and no view of an edge, only the settings can give a board's thickness."""
        if self.settings.alone and not any(face.is_edge for face in self.optics):
            check_thickness(self.settings.belt.stated_thickness_mm, "[belt] thickness_mm", recipes, orders)

    def check_frames(self) -> None:
        """Take a plain board, in a frame of each camera, through its optics and every inspector."""
        for face, camera in self.settings.cameras.items():
            with self._naming(face):
                self._check_frame(face, *frame_size_px(camera))

    def height_mm(self, face: Face) -> float:
        """How much nearer to its camera a usual board brings this face."""
        return belt_at(face, self.settings.cameras[face], self.settings.belt).thickness_mm

    def warm_up(self) -> None:
        for inspectors in self.inspectors:
            inspectors[Face.TOP].warm_up()
        optimiser.warm_up()
        if self.settings.orders:
            programme.warm_up()

    def _check_frame(self, face: Face, width_px: int, height_px: int) -> None:
        frame = np.full((height_px, width_px, 3), _BELT_BGR, np.uint8)
        frame[height_px // 4 : -height_px // 4, width_px // 4 : -width_px // 4] = _WOOD_BGR
        optics, thickness_mm = self.optics[face], self.height_mm(face)
        half = optics.height(frame, thickness_mm) // 2
        if not half:
            raise InputError(f"the calibrated view shows nothing of a board {thickness_mm:g} mm thick; calibrate again")
        for inspectors in self.inspectors:
            inspectors[face].inspect(np.ascontiguousarray(optics.rows(frame, -half, half, thickness_mm)))

    def _inspectors(self, recipe: Recipe) -> Inspectors:
        if self.settings.view == "end":
            return {Face.TOP: cast(Inspector, EndInspector(self.optics[Face.TOP].mm_per_px))}
        threads = max(self.settings.threads // len(self.optics), 1)
        inspectors = {face: Inspector(optics.mm_per_px, threads, recipe) for face, optics in self.optics.items()}
        networks = frozenset((path, zlib.crc32(path.read_bytes())) for path in recipe.networks().values())
        for face, inspector in inspectors.items():
            inspector.pipeline = self._pipelines.setdefault((face, networks), inspector.pipeline)
        return inspectors

    def _check_scale(self, recipe: Recipe) -> None:
        for face, optics in self.optics.items():
            (across, along), (most_across, most_along) = optics.mm_per_px, recipe.coarsest_mm_per_px
            if self.settings.view == "face" and recipe.is_too_coarse((across, along)):
                with self._naming(face):
                    raise InputError(
                        f"pixels of {across:g}x{along:g} mm are too coarse for the recipe {recipe.name}, "
                        f"which needs {most_across:g}x{most_along:g} or finer"
                    )

    @contextlib.contextmanager
    def _naming(self, face: Face) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"camera.{face}: {error}" if self.settings.other_cameras else error) from None
