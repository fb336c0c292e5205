"""The parts of a node that are slow to make: its optics, its orders, and an inspector for each recipe."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import numpy as np

from edge.cutting import optimiser
from edge.errors import InputError
from edge.node.end_view import EndInspector
from edge.node.settings import NodeSettings
from edge.orders import programme
from edge.orders.order_list import read_orders
from edge.recipe import Recipe
from edge.scan.optics.correction import load_optics
from edge.vision.inspector import Inspector
from edge.vision.strip_pipeline import StripPipeline

_BELT_BGR, _WOOD_BGR = (24, 24, 18), (120, 170, 210)


class LoadedRecipes:
    def __init__(self, settings: NodeSettings, recipes: Sequence[Recipe]) -> None:
        self.settings, self.recipes = settings, list(recipes)
        self.orders = read_orders(Path(settings.orders), recipes) if settings.orders else ()
        self.optics = load_optics(settings.camera)
        # One board is open at a time, so recipes with the same networks can share the 70 MB that a long one takes.
        self._pipelines: WeakValueDictionary[frozenset[tuple[Path, int]], StripPipeline] = WeakValueDictionary()
        self.inspectors = [self._inspector(recipe) for recipe in recipes]

    def inspector_for_edit(self, old: Recipe, new: Recipe) -> Inspector:
        """Checked and ready. It touches no working arrays, so it may be made while a board is being inspected."""
        self._check_scale(new)
        in_use = list(self._pipelines.values())
        inspector = self._inspector(new)
        if self.settings.view == "face" and (new.detect != old.detect or inspector.pipeline not in in_use):
            inspector.warm_up()
        return inspector

    def check_scale(self) -> None:
        """A node that would refuse every board should say so before the first."""
        for recipe in self.recipes:
            self._check_scale(recipe)

    def check_frame(self, size_px: tuple[int, int]) -> None:
        """Take a plain board, in a frame of this width and height, through the optics and every inspector."""
        frame = np.full((size_px[1], size_px[0], 3), _BELT_BGR, np.uint8)
        frame[size_px[1] // 4 : -size_px[1] // 4, size_px[0] // 4 : -size_px[0] // 4] = _WOOD_BGR
        thickness_mm = self.settings.belt.thickness_mm
        half = self.optics.height(frame, thickness_mm) // 2
        if not half:
            raise InputError(f"the calibrated view shows nothing of a board {thickness_mm:g} mm thick; calibrate again")
        for inspector in self.inspectors:
            inspector.inspect(np.ascontiguousarray(self.optics.rows(frame, -half, half, thickness_mm)))

    def warm_up(self) -> None:
        for inspector in self.inspectors:
            inspector.warm_up()
        optimiser.warm_up()
        if self.settings.orders:
            programme.warm_up()

    def _inspector(self, recipe: Recipe) -> Inspector:
        if self.settings.view == "end":
            return cast(Inspector, EndInspector(self.optics.mm_per_px))
        inspector = Inspector(self.optics.mm_per_px, self.settings.threads, recipe)
        networks = frozenset((path, zlib.crc32(path.read_bytes())) for path in recipe.networks().values())
        inspector.pipeline = self._pipelines.setdefault(networks, inspector.pipeline)
        return inspector

    def _check_scale(self, recipe: Recipe) -> None:
        across, along = self.optics.mm_per_px
        if self.settings.view == "face" and recipe.is_too_coarse((across, along)):
            most_across, most_along = recipe.coarsest_mm_per_px
            raise InputError(
                f"pixels of {across:g}x{along:g} mm are too coarse for the recipe {recipe.name}, "
                f"which needs {most_across:g}x{most_along:g} or finer"
            )
