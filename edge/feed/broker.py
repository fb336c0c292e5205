"""One connection to a broker. It keeps nothing for later, since the journal does that."""

import contextlib
import ssl
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.feed.settings import MqttSettings
from edge.files.toml import read_text

ANSWER_S = 15.0
_KEEP_ALIVE_S = 15
_NO_SUBSCRIBER = 0x10
_LONGEST_PASSWORD = 60_000  # bytes; MQTT carries a few more


class Broker:
    """Every method can raise OSError. Under MQTT 3 a broker could drop a message in silence, so this speaks MQTT 5."""

    def __init__(self, settings: MqttSettings, will_topic: str, will: bytes) -> None:
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        self._answers: list[ReasonCode] = []
        client.on_connect = client.on_publish = self._note_answer
        if settings.user:
            file = settings.password_file
            password = read_text(Path(file), _LONGEST_PASSWORD).rstrip("\r\n") if file else None
            client.username_pw_set(settings.user, password)
        if settings.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file or None))
            except OSError as error:
                raise OSError(f"{settings.ca_file} cannot be used as ca_file: {error.strerror}") from None
        client.will_set(will_topic, will, qos=1, retain=True)
        try:
            client.connect(*settings.address, keepalive=_KEEP_ALIVE_S)
            self._await_answers(1, "the connection")
        except BaseException:
            self.close()
            raise

    def publish(self, topic: str, payloads: Iterable[bytes], retain: bool = False) -> bool:
        """Returns when the broker has taken them all. False if it said of any that nobody subscribes."""
        sent = [self._client.publish(topic, payload, qos=1, retain=retain) for payload in payloads]
        return all(answer.value != _NO_SUBSCRIBER for answer in self._await_answers(len(sent), f"the topic {topic}"))

    def idle(self, seconds: float) -> None:
        self._run(seconds, lambda: False)

    def close(self) -> None:
        """With no farewell, so that the broker publishes the will."""
        if connection := self._client.socket():
            with contextlib.suppress(OSError):
                connection.close()

    def _note_answer(self, _client: Any, _user_data: Any, _about: Any, answer: ReasonCode, _properties: Any) -> None:
        self._answers.append(answer)

    def _await_answers(self, count: int, about: str) -> list[ReasonCode]:
        try:
            if not self._run(ANSWER_S, lambda: len(self._answers) >= count):
                raise OSError(f"the broker gave no answer in {ANSWER_S:g} s")
        finally:  # A broker that refuses may also hang up, and the refusal says more.
            answers, self._answers = self._answers, []
            if refusal := next((answer for answer in answers if answer.is_failure), None):
                raise OSError(f"the broker refused {about}: {refusal}")
        return answers

    def _run(self, seconds: float, done: Callable[[], bool]) -> bool:
        end_s = time.monotonic() + seconds
        while not done():
            if (left_s := end_s - time.monotonic()) <= 0:
                return False
            if self._client.loop(min(left_s, 1.0)) != mqtt.MQTT_ERR_SUCCESS:
                raise OSError("the broker ended the connection")
        return True
