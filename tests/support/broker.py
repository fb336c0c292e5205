"""A mosquitto of the test's own, on loopback, and a subscriber to it."""

import contextlib
import getpass
import json
import shutil
import socket
import subprocess
from collections import defaultdict

import paho.mqtt.client as mqtt
import pytest
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.waiting import eventually


class Mosquitto:
    def __init__(self, folder, *config):
        self.program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        if not self.program:
            pytest.skip("needs mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._config, self._log = folder / "mosquitto.conf", folder / "mosquitto.log"
        lines = f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", *(config or ["allow_anonymous true"])
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen([self.program, "-c", self._config], stderr=log)
        eventually(lambda: " running" in self._log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, self._log.read_text()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


@contextlib.contextmanager
def subscriber(port, user=None, password=None, ca_file=None, topic="#"):
    """Gives the messages so far, by the last word of their topic. The broker keeps no session for it."""
    heard, subscribed = defaultdict(list), []
    client = mqtt.Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe(topic, qos=1)
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.on_message = lambda _, __, message: heard[message.topic.split("/")[-1]].append(json.loads(message.payload))
    client.reconnect_delay_set(1, 1)
    if user:
        client.username_pw_set(user, password)
    if ca_file:
        client.tls_set(str(ca_file))
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        eventually(lambda: subscribed)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def latest_of_each(messages):
    """What the manual tells a subscriber to keep."""
    return {message["key"]: message for message in sorted(messages, key=lambda message: message["revision"])}
