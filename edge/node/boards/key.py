"""What the controller calls a board."""

from typing import NamedTuple


class BoardKey(NamedTuple):
    """Both numbers are the controller's own. An id alone may repeat."""

    board_id: int
    lead_mm: int
