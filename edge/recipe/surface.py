"""A recipe's `[surface]` table: what the wood that it was taught on looks like."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.files.toml import Table

Span = tuple[float, float]


class SurfaceStats(NamedTuple):
    """The looks of about 150 mm of a board's face."""

    brightness: float  # mean green, 0 to 255
    warmth: float  # (red - blue) / red
    green_share: float  # green / red
    roughness: float  # gradient across, % of brightness
    grain: float  # gradient across / gradient along
    detail_across: float  # fine detail that is not noise, % of brightness
    detail_along: float
    # Shares of the face:
    white: float
    burnt: float  # two channels at full scale
    foreign: float  # bluer or greener than any wood
    tinted: float  # not grey
    covered: float  # by a label or tape, or filled in


class Surface(Table, frozen=True):
    """The defaults fit sawn or planed softwood, from red to cold white."""

    min_brightness: float = 65.0
    warmth: Span = (-0.25, 0.92)
    dull_grey: Span = (0.22, 128.0)  # Below both this warmth and this brightness, a board is stained all over.
    green_share: Span = (0.42, 1.35)
    roughness: Span = (0.4, 45.0)
    grain: Span = (0.35, 4.5)
    min_detail: Span = (0.7, 0.5)  # across, along; a stretch with less is looked at for blur
    max_covered: float = 0.05

    def __post_init__(self) -> None:
        if not all(low < high for low, high in (self.warmth, self.green_share, self.roughness, self.grain)):
            raise ValueError("a span is [lowest, highest]")

    def has_colour_of(self, stretch: SurfaceStats) -> bool:
        stained = stretch.warmth < self.dull_grey[0] and stretch.brightness < self.dull_grey[1]
        return _within(stretch.warmth, self.warmth) and _within(stretch.green_share, self.green_share) and not stained

    def has_detail_of(self, stretch: SurfaceStats) -> bool:
        """Whether there is too much for a blurred picture. A stretch may be near one limit, but not near both."""
        (across, along), (least_across, least_along) = (stretch.detail_across, stretch.detail_along), self.min_detail
        return across >= least_across and along >= least_along and across * along >= 3 * least_across * least_along

    def has_texture_of(self, stretch: SurfaceStats) -> bool:
        bare = stretch.covered <= self.max_covered
        return bare and _within(stretch.roughness, self.roughness) and _within(stretch.grain, self.grain)

    def widened_to(self, seen: Sequence[SurfaceStats]) -> "Surface":
        """A surface that also takes in `seen`, with room for the boards that were not."""
        if not seen:
            return self
        low, high = SurfaceStats(*map(min, zip(*seen, strict=True))), SurfaceStats(*map(max, zip(*seen, strict=True)))

        def span(old: Span, lowest: float, highest: float) -> Span:
            return round(min(old[0], lowest), 2), round(max(old[1], highest), 2)

        return Surface(
            min_brightness=round(min(self.min_brightness, 0.7 * low.brightness)),
            warmth=span(self.warmth, low.warmth - 0.08, high.warmth + 0.08),
            dull_grey=(round(min(self.dull_grey[0], low.warmth - 0.08), 2), self.dull_grey[1]),
            green_share=span(self.green_share, low.green_share - 0.08, high.green_share + 0.08),
            roughness=span(self.roughness, low.roughness / 1.4, high.roughness * 1.4),
            grain=span(self.grain, low.grain / 1.3, high.grain * 1.3),
            min_detail=(
                round(min(self.min_detail[0], 0.55 * low.detail_across), 2),
                round(min(self.min_detail[1], 0.55 * low.detail_along), 2),
            ),
            max_covered=round(max(self.max_covered, 1.5 * high.covered), 2),
        )


def _within(value: float, span: Span) -> bool:
    return span[0] <= value <= span[1]
