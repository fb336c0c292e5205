"""Opens a page in headless Chromium, which can reach nothing but this machine."""

import shutil
import subprocess
import tempfile

import pytest

# It shows in the console if it is ever run, and as an element if it is ever parsed.
HOSTILE = "=1+1<script>console.error(1);<!--'><img src=x id=injected>"


def open_page(url, *flags):
    """The page's HTML once its scripts have run. Anything on the console fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            *(chromium, "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}"),
            *("--no-proxy-server", "--disable-background-networking", "--disable-component-update"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *("--enable-logging=stderr", "--virtual-time-budget=2500", "--dump-dom", *flags, url),
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    assert 'id="injected"' not in done.stdout
    return done.stdout
