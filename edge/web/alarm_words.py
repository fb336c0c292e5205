"""Each alarm's title, and what a person should do about it."""

_WORDS = {
    "camera": (
        "Camera fault",
        "Check the camera's cable and power. After you plug in a ribbon cable, restart the node.",
    ),
    "belt": ("Belt position unknown", "Check the encoder and its cable, or that the controller sends the belt count."),
    "controller_silent": (
        "Controller silent",
        "Check that the controller is running, and check its cable to the node.",
    ),
    "trimmer_silent": ("Trimmer silent", "Check that the trimmer's controller is running, and check its cable."),
    "journal": (
        "Boards are not recorded",
        "Cutting goes on. Have someone free space on the node's disk, or replace it. Then clear this alarm.",
    ),
    "drift": (
        "The picture has changed",
        "Clean the camera's window, the lamps and the reference tag. If this alarm stays, calibrate again.",
    ),
    "overload": ("Too slow for the belt", "Slow the belt, and check that the node's fan runs and its vents are free."),
    "result_lost": (
        "A board's cuts were lost",
        "Find that board among those that were not cut, and check the controller's cable. Then clear this alarm.",
    ),
    "recipe": ("No recipe", "Choose a recipe. If the line has a controller, choose it there."),
    "port": ("A port cannot be used", "Plug the adapter in again. The node keeps trying."),
    "bad_file": (
        "A file or a change cannot be used",
        "Cutting goes on without it. Read the cause in Alarms, and check the orders and the recipe.",
    ),
    "machine": ("Machine fault", "Do not cut. Check the pusher, the switches and their cables."),
}


def described(code: str, cause: str) -> dict[str, str]:
    title, advice = _WORDS[code]
    return {"code": code, "title": title, "cause": cause, "advice": advice}
