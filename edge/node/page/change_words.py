"""Changes put into words for their log."""

from collections.abc import Sequence

from edge.cutting.products import Order
from edge.node.page.messages import Subject
from edge.node.page.saved_edits import PriceList

_MOST_LISTED = 6
_ENDED = {
    "prices": "The recipe {} has come with new prices, so those from the page no longer hold.",
    "taught": "The file of the recipe {} has been edited, and takes the place of the taught recipe.",
    "orders": "The order list has been edited, and takes the place of the orders from the page.",
    "recipe": "The settings have other recipes, so the page's choice no longer holds.",
}
_UNFIT = {
    "prices": "The page's prices could not be used at the start, so the recipe {} has its own again.",
    "taught": "The taught recipe could not be used at the start, so the recipe {} uses its own file again.",
    "orders": "Some of the page's orders could no longer be filled at the start, and were removed.",
}


def ended(subject: Subject) -> str:
    return _ENDED[subject.kind].format(subject.name)


def unfit(subject: Subject) -> str:
    return _UNFIT[subject.kind].format(subject.name)


def alarms(codes: Sequence[str], cleared: bool) -> str:
    return (
        f"Cleared the alarms: {', '.join(codes).replace('_', ' ')}." if cleared else "Showed the cleared alarms again."
    )


def saw(board_id: str, place: int) -> str:
    return f"Put board {board_id} {f'in place {place + 1}' if place else 'first'} at the saw."


def prices(recipe: str, old: PriceList, new: PriceList) -> str:
    was = old.grades
    parts = [f"{grade} from {was[grade]:g} to {price:g}" for grade, price in new.grades.items() if price != was[grade]]
    return _listed(f"the prices of {recipe}", parts + ["the prices for some sizes"] * (old.prices != new.prices))


def orders(old: Sequence[Order], new: Sequence[Order]) -> str:
    was, now = ({order.key: order for order in rows} for rows in (old, new))
    parts = [f"removed {order.name} ({order.part})" for key, order in was.items() if key not in now]
    for key, order in now.items():
        if key not in was:
            parts.append(f"added {order.name} ({order.quantity} of {order.part})")
            continue
        for field in "quantity", "priority", "price", "bin":
            if (before := getattr(was[key], field)) != (after := getattr(order, field)):
                parts.append(f"{field} of {order.name} from {_number(before)} to {_number(after)}")
    return _listed("the orders", parts)


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.10g}"


def _listed(what: str, parts: list[str]) -> str:
    more = f"; and {len(parts) - _MOST_LISTED} more" if len(parts) > _MOST_LISTED else ""
    return f"Changed {what}: {'; '.join(parts[:_MOST_LISTED])}{more}." if parts else f"Saved {what} as they were."
