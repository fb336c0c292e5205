from typing import get_args

import numpy as np
import pytest

from edge.board import Travel
from edge.turning import box_in_picture, upright, upright_rows

PICTURE = np.arange(7 * 9 * 3, dtype=np.uint8).reshape(7, 9, 3)


@pytest.mark.parametrize("travel", get_args(Travel))
def test_rows_and_boxes_agree_with_the_whole_turned_picture(travel):
    whole = upright(PICTURE, travel)
    assert np.array_equal(upright_rows(PICTURE, travel, slice(1, 4)), whole[1:4])
    x0, y0, x1, y1 = box_in_picture((2, 1, 6, 4), whole.shape[1::-1], travel)
    assert np.array_equal(upright(PICTURE[y0:y1, x0:x1], travel), whole[1:4, 2:6])
