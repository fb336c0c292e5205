"""The node's and the controller's ends of the ASCII protocol."""

import math

from firmware_io import commands as c
from firmware_io.protocol.ascii.lines import (
    COMMANDS,
    FROM_NODE,
    MAX_LINE_BYTES,
    REPLIES,
    TO_NODE,
    UNASKED,
    LineReader,
    decode,
    encode,
)
from firmware_io.protocol.base import Response
from firmware_io.serial_link import Link

RESEND_S = 0.1  # between two unasked copies of a result
BEAT_S = 0.5  # between two unasked status lines
STALE_REPLY_S = 0.05
TURNAROUND_BYTES = 3
MAX_TAG = 9999
# A controller asks one thing at a time. More commands are a backlog, of which only the newest still matter.
MAX_COMMANDS_A_TURN = 8


def _turnaround_s(link: Link) -> float:
    """The wait before sending on a two-wire bus. A line is complete at its CR, while its sender still sends the LF."""
    return TURNAROUND_BYTES * link.settings.byte_s if link.settings.shared_bus else 0.0


class AsciiServer:
    """Answers commands. If `unasked` is given, the server gets results and status from it and sends them by itself."""

    def __init__(self, link: Link, execute: c.Execute, unasked: c.Execute | None = None) -> None:
        self._link, self._execute, self._unasked = link, execute, unasked
        self._reader = LineReader(TO_NODE)
        self._offered: c.Reply = c.NoResult()
        self._replies: list[tuple[int, c.Reply]] = []
        self._reply_at_s = math.inf
        self._resend_at_s = self._beat_at_s = -math.inf

    @property
    def bad_messages(self) -> int:
        return self._reader.damaged

    def turn(self, now_s: float) -> None:
        lines = self._reader.feed(self._link.read(now_s))
        for line in [line for line in lines if line.address == self._link.settings.address][-MAX_COMMANDS_A_TURN:]:
            self._replies.append((line.tag, self._answer(line.words)))
            self._reply_at_s = min(self._reply_at_s, now_s + _turnaround_s(self._link))
        if now_s >= self._reply_at_s:
            for tag, reply in self._replies:
                # After a stall the controller has stopped waiting, and a result may have passed its deadline.
                if now_s - self._reply_at_s < STALE_REPLY_S:
                    self._send(tag, reply, now_s)
            self._replies, self._reply_at_s = [], math.inf
        if self._unasked and not self._link.problem:
            self._send_unasked(self._unasked, now_s)

    def close(self) -> None:
        self._link.close()

    def _answer(self, words: list[str]) -> c.Reply:
        try:
            command = decode(words, COMMANDS)
        except KeyError:
            return c.Refused(c.Error.UNKNOWN_COMMAND)
        except ValueError:
            return c.Refused(c.Error.BAD_VALUE)
        return self._execute(command)

    def _send_unasked(self, ask: c.Execute, now_s: float) -> None:
        result = ask(c.GetResult())
        if isinstance(result, c.Result) and (result != self._offered or now_s >= self._resend_at_s):
            self._offered = result
            self._resend_at_s = now_s + self._send(UNASKED, result, now_s) + RESEND_S
        if now_s >= self._beat_at_s:
            self._beat_at_s = now_s + self._send(UNASKED, ask(c.GetStatus()), now_s) + BEAT_S

    def _send(self, tag: int, reply: c.Reply, now_s: float) -> float:
        """Returns the time that the line takes on the wire."""
        data = encode(FROM_NODE, self._link.settings.address, tag, reply)
        self._link.write(data, now_s)
        return len(data) * self._link.settings.byte_s


class AsciiCaller:
    def __init__(self, link: Link, timeout_s: float = 0.05) -> None:
        self._link, self._timeout_s = link, timeout_s
        self._reader = LineReader(FROM_NODE)
        self._tag = 0
        self._asked: Response | None = None
        self._give_up_s = self._latest_give_up_s = 0.0

    def ask(self, address: int, command: c.Command, now_s: float) -> None:
        self._tag = self._tag % MAX_TAG + 1
        data = encode(TO_NODE, address, self._tag, command)
        self._link.write(data, now_s)
        self._asked = Response(address, command, None)
        self._give_up_s = now_s + len(data) * self._link.settings.byte_s + self._timeout_s
        self._latest_give_up_s = self._give_up_s + MAX_LINE_BYTES * self._link.settings.byte_s

    def turn(self, now_s: float) -> list[Response]:
        data = self._link.read(now_s)
        responses = []
        for line in self._reader.feed(data):
            try:
                reply = decode(line.words, REPLIES)
            except (KeyError, ValueError):
                continue
            if line.tag == UNASKED:
                responses.append(Response(line.address, None, reply))
            elif self._asked and (line.address, line.tag) == (self._asked.address, self._tag):
                self._asked = self._asked._replace(reply=reply)
                self._give_up_s = self._latest_give_up_s = now_s + _turnaround_s(self._link)
        if data and self._reader.partial:  # A long answer is still coming in.
            self._give_up_s = min(max(self._give_up_s, now_s + self._timeout_s), self._latest_give_up_s)
        if self._asked and now_s >= self._give_up_s:
            responses.append(self._asked)
            self._asked = None
        return responses
