"""A pseudo-terminal behind a link, as an adapter is behind its name in /dev/serial/by-id."""

import contextlib
import os
import select

import pytest


class Pty:
    """`path` is the port. The object itself is the far end, and can be given to a `Link` as its port."""

    def __init__(self, path):
        self.path, self._fds = path, ()
        self.plug()

    def plug(self):
        tty = pytest.importorskip("tty", reason="needs POSIX terminals", exc_type=ImportError)
        self._fds = os.openpty()
        tty.setraw(self._fds[1])
        os.set_blocking(self._fds[0], False)
        self.path.symlink_to(os.ttyname(self._fds[1]))

    def close(self):
        self.path.unlink(missing_ok=True)
        for fd in self._fds:
            os.close(fd)
        self._fds = ()

    def read(self, size=4096, wait_s=0.0):
        with contextlib.suppress(BlockingIOError):
            if select.select(self._fds[:1], [], [], wait_s)[0]:
                return os.read(self._fds[0], size)
        return b""

    def write(self, data):
        return os.write(self._fds[0], data)
