"""A recipe's `[detect.KIND]` tables. The detectors that these set up are in `edge.vision.detectors`.

A key that is UNSET takes its value from the table of kinds, and is left out of a saved recipe and of its version.
"""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from edge.files.toml import Table
from edge.kinds import Kind, kind_named

_Length = Annotated[float, Meta(gt=0, le=1000)]
_Share = Annotated[float, Meta(gt=0, le=1)]
_Chance = Annotated[float, Meta(ge=0.15, le=0.9999)]  # The network's fainter cells are never searched.
_Confidence = Annotated[float, Meta(ge=0, le=1)]


class DetectorSettings(Table, frozen=True, kw_only=True, tag_field="detector"):
    """A subclass's tag is the detector's name in a recipe."""

    def tables(self) -> tuple[str, ...]:
        """The files that these settings name."""
        return self.networks()

    def networks(self) -> tuple[str, ...]:
        """Those of its files that are networks."""
        return ()


class CellsSettings(DetectorSettings, tag="cells", frozen=True, kw_only=True):
    network: str = "softwood.net"
    outline: _Chance = 0.5  # the chance at which a cell belongs to a defect
    confidence: _Chance = 0.7  # the least that is reported
    length_weight: Annotated[float, Meta(ge=0, le=3)] = 0.0  # added to the log odds for each doubling of the length
    join_mm: Annotated[float, Meta(ge=0, le=100)] = 0.0  # parts this far apart along the grain are one defect
    min_area_mm2: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    oversize_percent: Annotated[float, Meta(ge=0, le=50)] = 0.0  # added across, against grading too high
    close_up_share: _Confidence = 0.5  # of the confidence; the cell network gives the rest
    trace: bool | UnsetType = UNSET
    edge_only: bool | UnsetType = UNSET
    group: str | UnsetType = UNSET

    def networks(self) -> tuple[str, ...]:
        return (self.network,)

    def applied_to(self, kind: str) -> Kind:
        """The kind's row of the table, with what these settings change."""
        row = kind_named(kind)
        return row._replace(
            trace=row.trace if self.trace is UNSET else self.trace,
            edge_only=row.edge_only if self.edge_only is UNSET else self.edge_only,
            group=row.group if self.group is UNSET else self.group,
        )


class LineSettings(DetectorSettings, tag="line", frozen=True, kw_only=True):
    darkness: _Share = 0.75
    widest_mm: _Length = 3.0
    min_length_mm: _Length = 20.0
    pith_cube: str = "pith.cube"
    pith_density: _Share = 0.7
    pith_bend_mm: _Length = 3.0

    def tables(self) -> tuple[str, ...]:
        return (self.pith_cube,)


class WindowSettings(DetectorSettings, tag="window", frozen=True, kw_only=True):
    cube: str
    window_mm: tuple[_Length, _Length]  # across, along
    density: _Share = 0.5

    def tables(self) -> tuple[str, ...]:
        return (self.cube,)


class RotSettings(DetectorSettings, tag="rot", frozen=True, kw_only=True):
    brown_cube: str = "rot-brown.cube"
    grey_cube: str = "rot-grey.cube"
    rules: str = "rot.rules"
    window_mm: tuple[_Length, _Length] = (8, 35)
    density: _Share = 0.5
    grey_window_mm: tuple[_Length, _Length] = (1, 11)
    speckle: Annotated[int, Meta(ge=0, le=255)] = 0  # if set, cells this speckled vote in place of brown ones
    network: str = ""  # if set, only the cells that this network suspects of rot may vote
    network_confidence: Annotated[float, Meta(gt=0, lt=1)] = 0.9  # what it must give a patch's surest cell
    confidence: _Confidence = 0.5
    sure: _Confidence = 0.53  # Above this no false object overrules the measurements: rot may lie on top of either.
    ring_waves: bool = True
    water_stain: bool = True

    def tables(self) -> tuple[str, ...]:
        return (self.brown_cube, self.grey_cube, self.rules, *self.networks())

    def networks(self) -> tuple[str, ...]:
        return (self.network,) if self.network else ()


class SapwoodSettings(DetectorSettings, tag="sapwood", frozen=True, kw_only=True):
    model: str = "hardwood.sap"
    window_mm: tuple[_Length, _Length] = (3, 40)  # the least band: across, along
    density: _Share = 0.8
    # Sapwood is a log's outer wood, so on a sawn face it reaches an edge. Pale streaks of heartwood need not.
    from_edge_mm: _Length = 4  # the most heartwood between it and the edge

    def tables(self) -> tuple[str, ...]:
        return (self.model,)


AnyDetector = CellsSettings | LineSettings | RotSettings | SapwoodSettings | WindowSettings
