"""Whether a node would cut a good board, and which changes it leaves to others."""

from collections.abc import Collection

from edge.machines.saw_queue import Step
from edge.machines.saw_station import SawView
from edge.node.settings import NodeSettings

# By the code of the alarm, the most telling first.
STOPPED_BY = {
    "camera": "The camera has a fault.",
    "belt": "The belt's position is not known.",
    "recipe": "No recipe is chosen.",
    "controller_silent": "The controller is silent.",
    "trimmer_silent": "The trimmer is silent.",
    "overload": "Inspection is not keeping up with the belt.",
}
_STATES = {
    "offline": "The controller has not set the node online.",
    "shadow": "The node is in shadow mode. It grades boards, and sends no cuts.",
    "grading": "This node only grades. It has no controller, pusher, marker or gate.",
    "not armed": "The node is not armed. Turn the Arm switch off, and then on.",
}


def why_not_cutting(state: str, alarm_codes: Collection[str], saw: SawView | None) -> str:
    """Empty while it is."""
    reasons = (
        *(reason for code, reason in STOPPED_BY.items() if code in alarm_codes),
        saw and saw.step is Step.CALIBRATE and "The pusher is not set up.",
        saw and saw.fault and f"The pusher has a fault: {saw.fault}.",
        _STATES.get(state.partition(",")[0]),
    )
    return str(next(filter(None, reasons), ""))


def locked_changes(settings: NodeSettings, controller_chose_recipe: bool) -> dict[str, str]:
    locked = {}
    if controller_chose_recipe or not (settings.alone or settings.page.choose_recipe):
        locked["recipe"] = "The controller chooses the recipe."
    if settings.view == "end":
        locked |= dict.fromkeys(("prices", "orders", "taught"), "This node sees the boards' ends, and plans no cuts.")
    return locked
