"""The live page's part for a pusher: the next board, and what to do with it. Each answer is made once."""

import functools
import json
import time

from edge.machines.instructions import instruction, length_text
from edge.machines.saw_station import SawView
from edge.reports.pages import template


class SawPanel:
    PATHS = ("/saw", "/saw/next")

    def __init__(self) -> None:
        self._shown: SawView | None = None
        self._serial = time.time_ns() // 10**6  # of the card; it differs after a restart
        self._bodies: dict[str, bytes] = {}
        template("saw.html")  # Compiled now, not while a board waits.

    def answer(self, path: str, saw: SawView | None) -> tuple[str, bytes] | None:
        if saw is None:
            return None
        old = self._shown
        if old is None or old.record is not saw.record or old.jpeg is not saw.jpeg:
            self._serial += 1
            card = template("card.html").render(record=saw.record, picture=saw.jpeg, key="next") if saw.record else ""
            self._bodies["/saw/next"] = json.dumps({"serial": self._serial, "card": card}).encode()
        if old is not saw:
            length = functools.partial(length_text, inches=saw.show_inches)
            steps = template("saw.html").render(saw=saw, instruction=instruction(saw), length=length)
            self._bodies["/saw"] = json.dumps({"serial": self._serial, "steps": steps}).encode()
        self._shown = saw
        return "application/json", self._bodies[path]
