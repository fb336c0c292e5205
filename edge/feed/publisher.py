"""Sends a node's boards, state and alarms to an MQTT broker. It only reads the journal, so it cannot hold up a cut."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from edge.errors import InputError
from edge.feed.broker import Broker
from edge.feed.outbox import Outbox
from edge.feed.settings import MqttSettings
from edge.reports.search import Query, figures, last_revision
from edge.reports.shifts import shift_at

FORMAT = 1
POLL_S, RETRY_S, REFRESH_S = 0.2, 2.0, 5.0
PARCEL_BOARDS = 100
_ALWAYS_CHANGING = ("time_s", "age_s", "belt_mm_s", "counters", "revision")  # These wait for the next refresh.
_GONE = {"connected": False}

log = logging.getLogger(__name__)

State = Mapping[str, Any]


class Feed:
    def __init__(
        self, settings: MqttSettings, stage: str, folder: Path, shifts: Sequence[str], state: Callable[[], State | None]
    ) -> None:
        """`folder` is the node's state folder. `state` gives the node's status, or None while there is none."""
        self.fault = "not connected yet"  # empty while all is well
        self._settings, self._folder, self._shifts, self._state = settings, folder, shifts, state
        self._topic, self._outbox = settings.topic_of(stage), Outbox(folder)
        self._retained: dict[str, object] = {}
        self._refresh_s = self._boards_s = -math.inf  # when each is next due
        self._parcel_boards = PARCEL_BOARDS

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._while_connected(stop)
            except (OSError, InputError) as error:
                self._say(str(error))
            except Exception as error:  # Whatever it is, this thread must live to try again.
                self._say(repr(error))
            self._outbox.save()
            stop.wait(RETRY_S)

    def _while_connected(self, stop: threading.Event) -> None:
        broker = Broker(self._settings, f"{self._topic}/state", _encode(_GONE))
        self._retained.clear()  # The broker may have lost them.
        self._refresh_s = self._boards_s = -math.inf
        try:
            while not stop.is_set():
                if not self._turn(broker):
                    broker.idle(POLL_S)
        finally:
            broker.close()

    def _turn(self, broker: Broker) -> bool:
        """Whether more may be waiting."""
        state, now_s = self._state(), time.monotonic()
        if refresh := now_s >= self._refresh_s:
            self._refresh_s = now_s + REFRESH_S
            self._outbox.save()
        self._send_state(broker, state, refresh)
        try:
            more = now_s >= self._boards_s and self._send_stored(broker, state["boot"] if state else None)
            if refresh:
                self._send_shift(broker, state["time_s"] if state else time.time())
        except InputError as error:  # The state must still go out, since it has the alarm about the journal.
            self._say(str(error))
            return False
        return more

    def _send_state(self, broker: Broker, state: State | None, refresh: bool) -> None:
        steady = state and {key: value for key, value in state.items() if key not in _ALWAYS_CHANGING}
        if self._is_new("state", steady) or refresh:
            broker.publish(f"{self._topic}/state", [_encode({"connected": True, **state} if state else _GONE)], True)
        if state and self._is_new("alarms", state["alarms"]):
            broker.publish(f"{self._topic}/alarms", [_encode({"alarms": state["alarms"]})], retain=True)

    def _send_shift(self, broker: Broker, time_s: float) -> None:
        shift = shift_at(self._shifts, time_s)
        if self._is_new("shift", (shift, last_revision(self._folder))):
            sums = figures(self._folder, Query(since_s=shift.since_s, until_s=shift.until_s))
            broker.publish(f"{self._topic}/shift", [_encode({"shift": shift, "figures": sums})], retain=True)

    def _send_stored(self, broker: Broker, boot: int | None) -> bool:
        before = self._outbox.place
        parcel, topic = self._outbox.next_parcel(self._parcel_boards, boot), f"{self._topic}/board"
        taken = broker.publish(topic, map(_encode, parcel.messages)) or not self._settings.wait_for_subscriber
        if taken:
            self._outbox.place, self._parcel_boards = parcel.after, PARCEL_BOARDS
        else:
            self._boards_s, self._parcel_boards = time.monotonic() + RETRY_S, 1
        # Someone may listen for alarms alone. If nobody listens at all, they wait with the boards.
        alarms = self._outbox.next_alarms(PARCEL_BOARDS)
        if broker.publish(f"{self._topic}/alarm", map(_encode, alarms.messages)) or taken:
            self._outbox.place = alarms.after
        self._say("" if taken else f"nobody subscribes to {topic}")
        return self._outbox.place != before

    def _is_new(self, name: str, value: object) -> bool:
        is_new = name not in self._retained or self._retained[name] != value
        self._retained[name] = value
        return is_new

    def _say(self, fault: str) -> None:
        """Only a change is logged."""
        if fault != self.fault:
            self.fault, (host, port) = fault, self._settings.address
            if fault:
                log.warning("MQTT, %s port %d: %s; boards wait in the journal", host, port, fault)
            else:
                log.info("MQTT, %s port %d: sending to %s", host, port, self._topic)


def _encode(message: Mapping[str, Any]) -> bytes:
    return msgspec.json.encode({"format": FORMAT, **message})
