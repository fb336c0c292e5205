"""sawline: finds the defects on a sawn board, grades it and plans its cuts."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge.vision.inspector import Inspector

__all__ = ["Inspector"]


def __getattr__(name: str) -> object:
    # Loaded on first use: numba's import would otherwise slow every `sawline --help`.
    if name == "Inspector":
        from edge.vision.inspector import Inspector

        return Inspector
    raise AttributeError(name)
