"""The words for the person at the saw."""

from fractions import Fraction

from edge.machines.pusher_calibration import MM_PER_INCH
from edge.machines.saw_queue import Step
from edge.machines.saw_station import SawView

_WORDS = {
    Step.CALIBRATE: "The pusher is not set up. Run: sudo sawline calibrate pusher",
    Step.WAIT_FOR_BOARD: "No board is waiting.",
    Step.PUT_ASIDE: "Put this board aside, because {view.obstacle}. Then press Skip.",
    Step.ARM: "Turn the Arm switch off, and then on.",
    Step.CONFIRM: "Is this your board? Press Confirm. If it is not, press Skip.",
    Step.PEDAL_TO_HOME: "Stand clear, and press the pedal. The pusher will home.",
    Step.PEDAL_TO_MAKE_ROOM: "Stand clear, and press the pedal. The pusher will make room for the board.",
    Step.LOAD_AND_PEDAL: "Lay the board against the pusher, as in the picture. Then press the pedal.",
    Step.MOVING: "The pusher is moving. Do not cut.",
    Step.CUT: "Make cut {cut} of {view.cuts}.",
    Step.PEDAL_TO_NEXT_CUT: "Take the wood away from the blade. Then press the pedal.",
}


def instruction(view: SawView) -> str:
    return _WORDS[view.step].format(view=view, cut=view.record.cuts_made + 1 if view.record else 0)


def length_text(length_mm: float, inches: bool) -> str:
    """To the millimetre, or to a sixteenth of an inch."""
    if not inches:
        return f"{length_mm:.0f} mm"
    whole, sixteenths = divmod(round(length_mm / MM_PER_INCH * 16), 16)
    return f"{whole} {Fraction(sixteenths, 16)} in" if sixteenths else f"{whole} in"
