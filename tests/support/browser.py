"""Pages in headless Chromium, which can reach nothing but this machine. It is driven over its DevTools pipe."""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
import time

import pytest

# It shows in the console if it is ever run, and as an element if it is ever parsed.
HOSTILE = "=1+1<script>console.error(1);<!--'><img src=x id=injected>"
PATIENCE_S = 120
_COMPLAINTS = ("Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded")


class Tab:
    def __init__(self, process):
        self.console, self._process, self._messages, self._session = [], process, queue.Queue(), {}
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def open(self, url):
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.call("Log.enable")
        self.call("Page.navigate", url=url)
        self.wait_for("location.href != 'about:blank' && document.readyState == 'complete'")

    def call(self, method, **params):
        self._process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        while "id" not in (message := self._messages.get(timeout=PATIENCE_S)):
            if message["method"] in _COMPLAINTS:
                self.console.append(message["params"])
        return message.get("result", {})

    def run(self, script):
        return self.call("Runtime.evaluate", expression=script).get("result", {}).get("value")

    def wait_for(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not self.run(f"Boolean({condition})"):
            assert time.monotonic() < deadline_s, condition
            time.sleep(0.05)

    def html(self):
        """The page as it stands. Anything on the console so far fails the test."""
        shown = self.run("document.documentElement.outerHTML")
        assert self.console == [] and 'id="injected"' not in shown
        return shown

    def _read(self):
        rest = b""
        while data := self._process.stdout.read(1 << 20):
            *messages, rest = (rest + data).split(b"\0")
            for message in messages:
                self._messages.put(json.loads(message))


@contextlib.contextmanager
def browse(url):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"),  # The pipe is descriptors 3 and 4.
            *(chromium, "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}"),
            *("--no-proxy-server", "--disable-background-networking", "--disable-component-update"),
            *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"),
        ]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, start_new_session=True) as process:
            tab = Tab(process)
            try:
                tab.open(url)
                yield tab
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                tab.reader.join()


def open_page(url):
    with browse(url) as tab:
        return tab.html()
