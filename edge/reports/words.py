"""Codes put into words for people."""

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
}


def spaced(code: str) -> str:
    return code.replace("_", " ")


def explain(status: str) -> str:
    return _REASONS.get(status) or f"{spaced(status).capitalize()}."


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or start a new line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
