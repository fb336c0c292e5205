"""Rules out the tip of a bold arch of grain, which the network can take for a large, pale knot."""

import math

import numpy as np

from edge.vision.detectors.patches import cells_in_and_around
from edge.vision.detectors.ring_waves import RING_WAVES, is_ring_wave
from edge.vision.evidence import PIXEL_MM, Evidence, Mark

_LEAST_AREA_PX = 250 / math.prod(PIXEL_MM)
_SURE = 0.98  # A knot with this confidence stands, whatever lies round it.
_DARKEST_PERCENT, _PALE_SHARE = 3, 0.72  # An arch is no darker than latewood. A knot's rim or eye often is.


def unless_an_arch(evidence: Evidence, mark: Mark) -> Mark:
    if mark.kind != "sound_knot" or mark.area < _LEAST_AREA_PX or mark.confidence >= _SURE:
        return mark
    (cells, around), green = cells_in_and_around(mark.box), evidence.colour[..., 1]
    is_pale = np.percentile(green[cells], _DARKEST_PERCENT) >= _PALE_SHARE * np.median(green[around])
    return mark._replace(why_rejected=RING_WAVES) if is_pale and is_ring_wave(evidence, cells) else mark
