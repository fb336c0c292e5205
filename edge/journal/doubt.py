"""How unsure a node was of a board, and so how much a person's word on it could teach."""

import math

from edge.kinds import BLEMISH
from edge.record import Record

_OF_A_BLEMISH = 0.6  # It is something, and no detector could say what.
_OF_A_REJECTED_PATCH = 0.2
_SURE_DEFECTS = 2.0  # the sum of doubts at which a board's is 0.63


def doubt_of(record: Record) -> float:
    """From 0 to 1, where 1 is a refused board."""
    if not record.graded:
        return 1.0
    own = [defect for defect in record.defects if not defect.nodes_back]
    total = sum(_OF_A_BLEMISH if defect.kind == BLEMISH else min(2 * (1 - defect.confidence), 1) for defect in own)
    return -math.expm1(-(total + _OF_A_REJECTED_PATCH * len(record.rejected)) / _SURE_DEFECTS)
