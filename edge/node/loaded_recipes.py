"""The parts of a node that are slow to make: its optics, and an inspector for each recipe."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from edge.cutting import optimiser
from edge.errors import InputError
from edge.node.end_view import EndInspector
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.optics.correction import load_optics
from edge.vision.inspector import Inspector
from edge.vision.strip_pipeline import StripPipeline

_BELT_BGR, _WOOD_BGR = (24, 24, 18), (120, 170, 210)


class LoadedRecipes:
    def __init__(self, settings: NodeSettings, recipes: Sequence[Recipe]) -> None:
        self.settings, self.recipes = settings, recipes
        self.optics = load_optics(settings.camera)
        scale = self.optics.mm_per_px
        if settings.view == "end":
            self.inspectors = [cast(Inspector, EndInspector(scale)) for _ in recipes]
            return
        self.inspectors = [Inspector(scale, settings.threads, recipe) for recipe in recipes]
        # One board is open at a time, so recipes with the same networks can share the 70 MB that a long one takes.
        pipelines: dict[frozenset[Path], StripPipeline] = {}
        for inspector, recipe in zip(self.inspectors, recipes, strict=True):
            inspector.pipeline = pipelines.setdefault(frozenset(recipe.networks().values()), inspector.pipeline)

    def check_scale(self) -> None:
        """A node that would refuse every board should say so before the first."""
        (across, along), view = self.optics.mm_per_px, self.settings.view
        for recipe in self.recipes if view == "face" else ():
            if recipe.is_too_coarse((across, along)):
                most_across, most_along = recipe.coarsest_mm_per_px
                raise InputError(
                    f"pixels of {across:g}x{along:g} mm are too coarse for the recipe {recipe.name}, "
                    f"which needs {most_across:g}x{most_along:g} or finer"
                )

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
