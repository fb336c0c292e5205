"""A rendered end face of a softwood board."""

import numpy as np

from edge.synthetic.softwood import BELT_BGR

END_PIXEL_MM = 0.4
END_MARGIN_PX = 30


def render_end(seed: int, pith_mm: tuple[float, float], width_mm: float = 150, thickness_mm: float = 50) -> np.ndarray:
    """Uneven rings round a pith at `pith_mm` from the top left corner, under the marks of a crosscut saw."""
    rng = np.random.default_rng(seed)
    ys, xs = (np.arange(round(size / END_PIXEL_MM)) + 0.5 for size in (thickness_mm, width_mm))
    xs, ys = xs * END_PIXEL_MM - pith_mm[0], ys[:, None] * END_PIXEL_MM - pith_mm[1]
    angle = np.arctan2(ys, xs)
    lean = sum(0.05 / lobes**2 * np.sin(lobes * angle + rng.uniform(0, 7)) for lobes in range(1, 6))
    radius_mm = np.hypot(xs, ys) * (1 + lean)
    rings_mm = np.cumsum(rng.uniform(2, 5) * rng.lognormal(0, 0.25, 600))
    season = np.interp(radius_mm, rings_mm, np.arange(len(rings_mm))) % 1
    dark = rng.uniform(0.18, 0.35) * np.exp((season - 1) / 0.3) + 0.55 * np.clip(2 - radius_mm, 0, 1)
    teeth = np.sin((xs + rng.uniform(-0.6, 0.6) * ys) * rng.uniform(1.5, 3))
    light = 1 + rng.uniform(0, 0.025) * teeth + rng.normal(0, 0.04, dark.shape)
    wood = light[..., None] * (1 - dark[..., None] * (1.3, 1, 0.75)) * (115, 168, 200)
    picture = np.full((len(wood) + 2 * END_MARGIN_PX, wood.shape[1] + 2 * END_MARGIN_PX, 3), BELT_BGR, np.uint8)
    picture[END_MARGIN_PX:-END_MARGIN_PX, END_MARGIN_PX:-END_MARGIN_PX] = wood.clip(0, 255)
    return picture
