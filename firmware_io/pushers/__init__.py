"""Machines that move a stop along a saw's table, one file each. Each driver has met only its simulated twin."""

from typing import Literal

from firmware_io.pushers.driver import Driver
from firmware_io.pushers.grbl import Grbl
from firmware_io.pushers.tigerstop import TigerStop
from firmware_io.pushers.tigerstop_pro import TigerStopPro

PusherKind = Literal["tigerstop", "tigerstop_pro", "grbl"]
DRIVERS: dict[PusherKind, type[Driver]] = {"tigerstop": TigerStop, "tigerstop_pro": TigerStopPro, "grbl": Grbl}
