"""The order list."""

import tempfile
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from edge.cutting.products import Order
from edge.errors import InputError
from edge.node.page.saved_edits import ORDERS, digest
from edge.orders.order_list import MAX_ORDERS, checked_orders, read_orders
from edge.web.calls import Call, route
from edge.web.change_log import ask_node
from edge.web.preview import Setup, preview
from edge.web.status import order_row, progress_row


class _Row(Struct, forbid_unknown_fields=True):
    """A field that was misspelt and passed over would change what is cut."""

    order: str
    grade: str
    length_mm: float
    quantity: float
    width_mm: float | None = None
    thickness_mm: float | None = None
    priority: float | None = None
    price: float | None = None
    bin: float | None = None
    part: object = None  # These are in an answer, and may come back.
    made: object = None
    coming: object = None
    owed: object = None

    def cells(self) -> dict[str, str]:
        """With four decimals, no number can be taken for one with a thousands mark."""
        given = {key: value for key, value in asdict(self).items() if key not in ("part", "made", "coming", "owed")}
        cells = {key: f"{value:.4f}" if isinstance(value, float) else value for key, value in given.items()}
        return {key: cell.strip() for key, cell in cells.items() if cell and cell.strip()}


class _NewOrders(Struct, forbid_unknown_fields=True):
    orders: Annotated[list[_Row], Meta(max_length=MAX_ORDERS)]
    version: str = ""


def _checked(call: Call, new: _NewOrders) -> tuple[Order, ...]:
    rows = ((f"row {number}", row.cells()) for number, row in enumerate(new.orders, 1))
    return checked_orders(rows, call.site.node.view.recipes)


def _orders(call: Call) -> object:
    view = call.site.node.view
    return {"orders": [progress_row(progress) for progress in view.orders], "version": digest(view.order_list)}


def _read(call: Call) -> object:
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "orders.csv")).write_bytes(call.body)
        try:
            return {"orders": [order_row(order) for order in read_orders(path, call.site.node.view.recipes)]}
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the file")) from None


def _preview(call: Call) -> object:
    view = call.site.node.view
    recipe, orders = view.recipes[view.recipe or 0], _checked(call, call.json(_NewOrders))
    return preview(call.site, Setup(recipe, view.order_list), Setup(recipe, orders))


def _change(call: Call) -> object:
    new = call.json(_NewOrders)
    return ask_node(call, ORDERS, _checked(call, new), new.version)


ROUTES = (
    route("GET", "/orders", _orders),
    route("POST", "/orders/read", _read, body_type="text/csv"),
    route("POST", "/orders/preview", _preview),
    route("PUT", "/orders", _change),
)
