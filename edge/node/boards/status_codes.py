"""Why a board gets no cuts, and the number that says so on the wire."""

from enum import StrEnum

from edge.board import Status
from edge.cutting.rules import NO_THICKNESS, WRONG_SIZE
from edge.scan.events import Unseen


class Withheld(StrEnum):
    """The node's own reasons, beside those of the camera and the inspection."""

    SHADOW = "shadow"
    NOT_SEEN = "not_seen"
    AMBIGUOUS_ID = "ambiguous_id"
    THICKNESS_LATE = "thickness_late"
    NO_HAND_OVER = "no_hand_over"
    WRONG_HAND_OVER = "wrong_hand_over"
    TOO_MANY_CUTS = "too_many_cuts"
    NO_RECIPE = "no_recipe"
    # These end in the journal only: there is no id to answer, or no time.
    NO_ID = "no_id"
    OFFLINE = "offline"
    LATE = "late"


# Controllers are programmed with these numbers: add new ones, and change none.
STATUS_CODES: dict[str, int] = {
    Status.OK: 0,
    Withheld.SHADOW: 1,
    Status.NO_BOARD: 10,
    Status.TOO_DARK: 11,
    Status.GLARE: 12,
    Status.BLURRED: 13,
    Status.NO_COLOUR: 14,
    Status.UNKNOWN_SURFACE: 15,
    Status.TOO_COARSE: 16,
    Status.END_NOT_SEEN: 17,
    Status.EDGE_NOT_SEEN: 18,
    Status.NOT_ONE_BOARD: 19,
    Status.FACE_NOT_SEEN: 20,
    Status.FACES_DISAGREE: 21,
    Unseen.FRAMES_LOST: 30,
    Unseen.CAMERA_FAULT: 31,
    Unseen.BELT_TOO_FAST: 32,
    Unseen.BELT_UNKNOWN: 33,
    Unseen.BOARD_MOVED: 34,
    Unseen.TOO_LONG: 35,
    Unseen.FLUSHED: 36,
    Withheld.NOT_SEEN: 50,
    Withheld.AMBIGUOUS_ID: 51,
    Withheld.THICKNESS_LATE: 52,
    Withheld.NO_HAND_OVER: 53,
    Withheld.WRONG_HAND_OVER: 54,
    Withheld.TOO_MANY_CUTS: 55,
    WRONG_SIZE: 56,
    NO_THICKNESS: 57,
    Withheld.NO_RECIPE: 58,
}
