"""What a line controller can ask of a node, and the answers. Every protocol on the wire carries these.

Every command is safe to receive twice, so the cure for a lost answer is to ask again.
A board is named by `board_id` and `lead_mm` together. Both are the controller's own, and come back unchanged.
"""

from collections.abc import Callable
from enum import IntEnum, IntFlag
from typing import Annotated

from msgspec import Meta, Struct

PROTOCOL_VERSION = 1
MAX_CUTS = 128  # and no more pieces than that
PAGE_BYTES = 96  # of a hand-over, in one message
MAX_FACE_BYTES = 16_384

Word = Annotated[int, Meta(ge=0, le=0xFFFF)]
Long = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Offset = Annotated[int, Meta(ge=0, le=MAX_FACE_BYTES)]
Page = Annotated[bytes, Meta(max_length=PAGE_BYTES)]


class Error(IntEnum):
    UNKNOWN_COMMAND = 1
    BAD_VALUE = 2
    WRONG_BOOT = 3  # the node has restarted since the controller last asked
    OFFLINE = 4
    TRY_AGAIN = 5  # the command may have waited in a buffer, or the belt's position is not known
    FULL = 6  # too many boards are open
    NO_SUCH_BOARD = 7
    NOT_SET_UP = 8  # this node's settings have no use for the command


class Alarm(IntFlag):
    CAMERA = 1
    BELT = 2
    CONTROLLER_SILENT = 4
    TRIMMER_SILENT = 8
    JOURNAL = 16
    DRIFT = 32
    OVERLOAD = 64
    RESULT_LOST = 128
    RECIPE = 256
    PORT = 512
    BAD_FILE = 1024
    MACHINE = 2048


class Message(Struct, frozen=True):
    """A command or an answer."""


class Identify(Message, frozen=True):
    """Answered by `Identity`."""


class GetStatus(Message, frozen=True):
    """Answered by `NodeStatus`."""


class Heartbeat(Message, frozen=True):
    """Answered by `NodeStatus`, which gives `count` back."""

    count: Word


class GetCounters(Message, frozen=True):
    """Answered by `Counters`."""


class SetOnline(Message, frozen=True):
    online: bool


class SetShadow(Message, frozen=True):
    shadow: bool


class SelectRecipe(Message, frozen=True):
    """Answered by `RecipeInUse`. The number counts from 1 in the node's settings; 0 only reads."""

    number: Word = 0


class Announce(Message, frozen=True):
    """A board is coming."""

    boot: Word
    board_id: Word
    lead_mm: Long  # the controller's belt count when it first saw the leading end
    ahead_mm: Long  # how far that end is from the camera as this is sent, negative once past: fresh in each retry
    thickness_mm: Word = 0  # 0 if unknown


class Trigger(Message, frozen=True):
    """A short piece lies under the camera now."""

    boot: Word
    board_id: Word
    lead_mm: Long
    thickness_mm: Word = 0


class BeltAt(Message, frozen=True):
    belt_mm: Long  # may wrap


class GetResult(Message, frozen=True):
    """Answered by the oldest `Result` that is not yet acknowledged, or by `NoResult`."""


class Acknowledge(Message, frozen=True):
    boot: Word
    number: Word


class GetSorting(Message, frozen=True):
    """Answered by the `Sorting` of the result with this number, before or soon after it is acknowledged."""

    boot: Word
    number: Word


class GetOrder(Message, frozen=True):
    """Answered by `OrderState`. The number is the row in the order list, from 1."""

    number: Word


class Flush(Message, frozen=True):
    """Forget every board on the belt: after a jam, and whenever the controller starts."""


class ClearFault(Message, frozen=True):
    """Clear the alarms whose cause has gone."""


class ReadFace(Message, frozen=True):
    """Answered by a `FacePage` of what this node found on a board. The controller need not understand it."""

    board_id: Word
    lead_mm: Long
    offset: Offset


class GiveFace(Message, frozen=True):
    """A page that another node's `ReadFace` gave. Pages go in order, after the board is announced."""

    boot: Word
    board_id: Word
    lead_mm: Long
    offset: Offset
    total: Offset
    data: Page


class Done(Message, frozen=True):
    """The answer to a command that names no other."""


class Refused(Message, frozen=True):
    error: Error


class Identity(Message, frozen=True):
    protocol: Word
    boot: Word
    version: str
    stage: str


class NodeStatus(Message, frozen=True):
    boot: Word  # 1 to 65535, one more at each start
    online: bool
    shadow: bool
    alarms: Word  # `Alarm` bits
    recipe: Word
    waiting: Word  # results not yet acknowledged
    beat: Word  # the node's heartbeat: ten a second
    echo: Word  # the controller's last heartbeat


class Counters(Message, frozen=True):
    """Of the boards that passed since the node started. Each ends as one of acknowledged, unconfirmed and dropped."""

    boards: int = 0
    ok: int = 0
    refused: int = 0
    acknowledged: int = 0
    unconfirmed: int = 0  # sent, with no acknowledgement by the deadline
    dropped: int = 0  # never sent
    no_id: int = 0
    bad_messages: int = 0
    not_journalled: int = 0


class RecipeInUse(Message, frozen=True):
    number: Word
    name: str
    version: str  # hexadecimal digits


class ResultPiece(Struct, frozen=True):
    start_mm: Long
    end_mm: Long
    grade: Word  # counts from 1 in the recipe's order


class Result(Message, frozen=True):
    boot: Word
    number: Word  # 1 to 65535, wrapping: what `Acknowledge` names
    board_id: Word
    lead_mm: Long
    status: Word  # 0 is ok. Any other is a reason, and comes with no cuts
    length_mm: Word
    width_mm: Word
    recipe: Word
    recipe_version: Long  # the first seven digits of `RecipeInUse.version`, as a number
    fence_mm: Long = 0  # multisaw only
    saw_mask: Annotated[int, Meta(ge=0)] = 0  # multisaw only
    cuts_mm: tuple[Long, ...] = ()
    pieces: tuple[ResultPiece, ...] = ()


class SortedPiece(Struct, frozen=True):
    bin: Word  # 0 for none, like the order
    order: Word  # its row in the order list as that is now


class Sorting(Message, frozen=True):
    number: Word
    pieces: tuple[SortedPiece, ...] = ()  # in the order of the result's


class OrderState(Message, frozen=True):
    """For a row that the list does not have, all but `rows` is 0 or empty."""

    rows: Word  # in the list
    number: Word = 0
    length_mm: Word = 0
    bin: Word = 0
    quantity: Long = 0
    made: Long = 0
    coming: Long = 0  # on boards that are planned, and not yet acknowledged
    grade: str = ""
    name: str = ""


class NoResult(Message, frozen=True):
    pass


class FacePage(Message, frozen=True):
    offset: Offset
    total: Offset
    data: Page


Command = (
    Identify
    | GetStatus
    | Heartbeat
    | GetCounters
    | SetOnline
    | SetShadow
    | SelectRecipe
    | Announce
    | Trigger
    | BeltAt
    | GetResult
    | Acknowledge
    | GetSorting
    | GetOrder
    | Flush
    | ClearFault
    | ReadFace
    | GiveFace
)
Reply = (
    Done
    | Refused
    | Identity
    | NodeStatus
    | Counters
    | RecipeInUse
    | Result
    | NoResult
    | FacePage
    | Sorting
    | OrderState
)
Execute = Callable[[Command], Reply]
