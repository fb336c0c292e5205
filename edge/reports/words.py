"""Codes put into words for people."""

import sys
from datetime import datetime

from edge.board import Face

_REASONS = {
    "no_board": "No board was found against the belt.",
    "too_dark": "The picture is too dark to trust. Check the lamps and the exposure.",
    "glare": "Glare hides part of the wood. Check the exposure and the lamps' angle.",
    "blurred": "The picture is blurred. Check the focus, the lens and the exposure time.",
    "no_colour": "The picture has no colour, so stain cannot be seen.",
    "unknown_surface": "The surface is unlike the wood that the recipe was taught.",
    "too_coarse": "The pixels are too large for this recipe. Check the scale.",
    "end_not_seen": "The picture does not show both ends of the board.",
    "edge_not_seen": "An edge of the board is out of view.",
    "not_one_board": "This is not one single board.",
    "face_not_seen": "The camera of one face did not see this board.",
    "faces_disagree": "The views of the faces differ in length or width, or the edges are not of the given thickness.",
    "frames_lost": "Frames were lost, so part of the board was not seen.",
    "camera_fault": "The camera failed while the board passed.",
    "belt_too_fast": "The belt ran too fast for the camera's frame rate.",
    "belt_unknown": "The belt's position was not known while the board passed.",
    "board_moved": "The board moved on the belt.",
    "too_long": "The board is longer than the limit. Boards may have been touching.",
    "flushed": "The controller made the node forget this board, as it does when it starts or clears the line.",
    "not_seen": "The controller announced this board, but the camera did not see it.",
    "ambiguous_id": "More than one id or board fits this place on the belt.",
    "thickness_late": "The board's thickness came after it had been measured.",
    "no_hand_over": "The other node's defects did not come in time.",
    "wrong_hand_over": "The defects handed over are those of another board.",
    "too_many_cuts": "The plan has more cuts than a result can carry.",
    "wrong_size": "The board has none of the recipe's sizes. If it should have, check the scale.",
    "no_thickness": "The recipe needs the board's thickness, and none was given.",
    "no_recipe": "The recipe that was in use has gone from the settings, and no other had been chosen.",
    "unfinished": "The node stopped before it had finished this board, or is still at work on it.",
    "no_id": "The controller gave this board no id.",
    "offline": "The node was offline.",
    "late": "The result was not ready by the deadline.",
    "no_result": "The node was down, or knew nothing of this board.",
    "waiting": "The cuts wait for the controller to acknowledge them.",
    "queued": "The board waits at the saw. Only the pieces that have been cut are counted.",
    "shadow": "The node was in shadow mode, so it sent no cuts.",
    "trial": "The controller was offline or silent, so the node graded the board and sent no cuts.",
    "dropped": "The cuts were not delivered by the deadline, and were dropped.",
    "unconfirmed": "The cuts were sent but never acknowledged, so the board may or may not have been cut.",
    "skipped": "The board was skipped at the saw.",
    "spoiled": "The saw came down while the pusher was not known to be at a stop.",
}
_WASTE = {
    "end_trim": "The recipe trims this from each end.",
    "dead_end": "The saw cannot cut nearer to this end.",
    "kerf": "The blade takes this between two pieces.",
    "leftover": "This is too short for another piece, or for the next length in the recipe.",
    "max_pieces": "The recipe allows no more pieces from one board.",
}


def spaced(code: str) -> str:
    return code.replace("_", " ")


def face_name(face: Face) -> str:
    return f"{face} {'edge' if face.is_edge else 'face'}"


def explain(status: str) -> str:
    return _REASONS.get(status) or f"{spaced(status).capitalize()}."


def is_limit(cause: str) -> bool:
    """Whether this cause of waste is the name of a limit in a recipe."""
    return cause not in _WASTE


def explain_waste(cause: str) -> str:
    return _WASTE.get(cause) or f"The limit on {spaced(cause)} keeps this out of a piece."


def clock_time(time_s: float) -> str:
    """In this computer's time zone; nothing for a board that has no time."""
    return f"{datetime.fromtimestamp(time_s):%Y-%m-%d %H:%M:%S}" if time_s > 0 else ""


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or start a new line, in letters that standard output has."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
