"""The order list: a spreadsheet saved as CSV, checked against the recipes that are to fill it."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from edge.board import MAX_LENGTH_MM, MAX_THICKNESS_MM, MAX_VIEW_MM
from edge.cutting.products import MAX_BIN, Order, OrderKey
from edge.cutting.rules import Rules
from edge.cutting.sizes import MAX_AMOUNT
from edge.errors import InputError
from edge.files.spreadsheet import read_rows

MAX_ORDERS = 500
MAX_NAME = 60
MAX_LIST_BYTES = 1_000_000
MM_PER_INCH = Fraction("25.4")

log = logging.getLogger(__name__)


class _Column(NamedTuple):
    least: int
    most: int
    whole: bool = False


_NUMBERS = {
    "length_mm": _Column(50, MAX_LENGTH_MM),  # Anything shorter was written in metres or feet.
    "width_mm": _Column(5, MAX_VIEW_MM),
    "thickness_mm": _Column(1, MAX_THICKNESS_MM),
    "quantity": _Column(0, MAX_AMOUNT, whole=True),
    "priority": _Column(0, 999, whole=True),
    "price": _Column(0, MAX_AMOUNT),
    "bin": _Column(1, MAX_BIN, whole=True),
}
_IN_INCHES = {name: name.replace("_mm", "_in") for name in _NUMBERS if name.endswith("_mm")}
_HEADINGS = ("order", "grade", *_NUMBERS, *_IN_INCHES.values())
# Other columns are the mill's own. But one that looks like these and was passed over would change what is cut.
_NEAR_MISS = re.compile(r"(?:^|_)(length|width|thick|prio|bin|^price)(?:ness|rity|rities|s|mm|in)*(?:_|$)")
_UNITS = {"mm": "mm$", "in": '(in\\.?|["\u201d\u2033])$', "price": "^[$£€¥]|([$£€¥]|kr\\.?)$"}  # as cells show them
_FRACTIONS = str.maketrans({"¼": " 1/4", "½": " 1/2", "¾": " 3/4"})  # A spreadsheet puts these in as one types.


def read_orders(path: Path, recipes: Sequence[Rules]) -> tuple[Order, ...]:
    """Each order must be one that some recipe of `recipes` can fill."""
    header, rows = read_rows(path, ("order", "grade", "quantity"), MAX_LIST_BYTES)
    header = _without_marks(header)
    _check_header(header, path)
    return checked_orders(_order_rows(header, rows, path), recipes)


def _order_rows(
    header: list[str], rows: Iterable[tuple[str, list[str]]], path: Path
) -> Iterator[tuple[str, dict[str, str]]]:
    count = 0
    for place, fields in rows:
        if any(fields[len(header) :]):
            raise InputError(f"{place}: more fields than headings; a field with a comma in it needs quotes")
        row = {heading: field for heading, field in zip(header, fields, strict=False) if field}
        if not row.keys() & {"grade", "length_mm", "length_in"}:
            log.warning("%s: left out as a note or a sum, since it has no grade and no length", place)
            continue
        if (count := count + 1) > MAX_ORDERS:
            raise InputError(f"{path}: more than the limit of {MAX_ORDERS} rows")
        yield place, row


def checked_orders(rows: Iterable[tuple[str, dict[str, str]]], recipes: Sequence[Rules]) -> tuple[Order, ...]:
    """Each row comes with its place, and has the cells that are not empty, by their headings."""
    grades = {grade.casefold(): grade for rules in reversed(recipes) for grade in rules.grades}
    orders: list[Order] = []
    places: dict[OrderKey, str] = {}
    for place, row in rows:
        try:
            order = _order(row, len(orders) + 1, grades)
            if cause := why_never_filled(order, recipes):
                raise ValueError(f"it can never be filled: {cause}")
        except ValueError as error:
            named = f"order {row['order'][:MAX_NAME]!r}: " if "order" in row else ""
            raise InputError(f"{place}: {named}{error}") from None
        if (first := places.setdefault(order.key, place)) != place:
            line = first.rpartition(", ")[2]
            raise InputError(f"{place}: order {order.name!r} asks for the same part on {line}; make them one row")
        orders.append(order)
    return tuple(orders)


def _without_marks(header: list[str]) -> list[str]:
    """`Width, mm` is `width_mm`, and `Bin #` is `bin` unless another column is."""
    plain = ("_".join(re.findall(r"[^\W_]+", heading)) for heading in header)
    return [heading if word in header else word for heading, word in zip(header, plain, strict=True)]


def _check_header(header: Sequence[str], path: Path) -> None:
    for heading in header:
        if heading in _HEADINGS and header.count(heading) > 1:
            raise InputError(f"{path}: two columns are headed {heading}")
        if heading not in _HEADINGS and (miss := _NEAR_MISS.search(heading)):
            meant = [known for known in _HEADINGS if known.startswith(miss[1])]
            if not set(meant) & set(header):
                cure = " or ".join(meant)
                raise InputError(f"{path}: the column {heading[:MAX_NAME]!r} is not known; head it {cure}")
    if "length_mm" not in header and "length_in" not in header:
        raise InputError(f"{path}: it needs a column headed length_mm or length_in")


def _order(row: dict[str, str], number: int, grades: dict[str, str]) -> Order:
    values = {name: _value(row, name) for name in _NUMBERS}
    given = row | {name: "given" for name, value in values.items() if value is not None}
    if missing := [name for name in ("order", "grade", "length_mm", "quantity") if name not in given]:
        raise ValueError(f"{missing[0]} is empty")
    name, grade = (" ".join(unicodedata.normalize("NFC", row[key]).split()) for key in ("order", "grade"))
    if len(name) > MAX_NAME or not name.isprintable():
        raise ValueError(f"a name has at most {MAX_NAME} letters, and no control characters")
    if grade.casefold() not in grades:
        raise ValueError(f"there is no grade {grade[:MAX_NAME]!r}; the grades are {', '.join(grades.values())}")
    priority, price, to_bin = values["priority"], values["price"], values["bin"]
    return Order(
        number=number,
        name=name,
        grade=grades[grade.casefold()],
        length_mm=round(values["length_mm"] or 0),
        quantity=int(values["quantity"] or 0),
        width_mm=round(float(values["width_mm"] or 0), 1),
        thickness_mm=round(float(values["thickness_mm"] or 0), 1),
        priority=None if priority is None else int(priority),
        price=None if price is None else float(price),
        bin=None if to_bin is None else int(to_bin),
    )


def _value(row: dict[str, str], name: str) -> Fraction | None:
    """The number in a column, in millimetres if it is a size. None if the field is empty."""
    headings = [heading for heading in (name, _IN_INCHES.get(name)) if heading in row]
    if not headings:
        return None
    if len(headings) > 1:
        raise ValueError(f"give {' or '.join(map(str, headings))}, and not both")
    heading, (least, most, whole) = str(headings[0]), _NUMBERS[name]
    text, unit = row[heading], Fraction(1) if heading == name else MM_PER_INCH
    own_unit = _UNITS.get(heading.rpartition("_")[2], "")
    readings = {unit * reading for reading in _readings(re.sub(own_unit, "", text, flags=re.IGNORECASE))}
    possible = sorted(value for value in readings if least <= value <= most and (value.denominator == 1 or not whole))
    if len(possible) > 1:
        either = " or ".join(f"{float(value / unit):g}" for value in possible)
        raise ValueError(f"{heading} {text!r} can be read as {either}; write it in a way that leaves no doubt")
    if not possible:
        limits = f"from {float(least / unit):.3g} to {int(most / unit)}"
        raise ValueError(f"{heading} {text[:MAX_NAME]!r} is not a {'whole ' * whole}number {limits}")
    return possible[0]


def _readings(text: str) -> Iterator[Fraction]:
    """What a number can mean: with a decimal point, with a decimal comma, with an exponent, or as in 47 1/4."""
    text = " ".join(text.translate(_FRACTIONS).split())
    if len(text) > MAX_NAME:
        return
    if mixed := re.fullmatch(r"(?:([0-9]+)[ -])?([0-9]+)/(2|4|8|16|32|64)", text):
        yield int(mixed[1] or 0) + Fraction(int(mixed[2]), int(mixed[3]))
    if exponent := re.fullmatch(r"([0-9][.,][0-9]+)[Ee]([+-][0-9]{2})", text):
        yield Fraction(exponent[1].replace(",", ".")) * Fraction(10) ** int(exponent[2])
    for point, group in (".", ","), (",", "."):
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+"
        if (number := re.fullmatch(rf"\+?({grouped}|[0-9]*)(?:[{point}]([0-9]*))?", text)) and any(number.groups()):
            yield Fraction(f"0{re.sub('[^0-9]', '', number[1])}.{number[2] or 0}")


def why_never_filled(order: Order, recipes: Sequence[Rules]) -> str:
    """Empty if one of the recipes can fill it."""
    causes = [_why_not(order, rules) for rules in recipes if order.grade in rules.grades]
    return next(iter(causes), f"there is no grade {order.grade!r}") if all(causes) else ""


def _why_not(order: Order, rules: Rules) -> str:
    if not rules.can_cut(order.length_mm):
        return f"no two saws are {order.length_mm + rules.lengths.overlength_mm} mm apart"
    if order.length_mm + rules.lengths.overlength_mm + sum(rules.saw.trims_mm) > MAX_LENGTH_MM:
        return f"with its trim it needs a board of over {MAX_LENGTH_MM} mm"
    if not rules.sizes.include(order.section):
        return "its width or thickness is none of the recipe's [sizes]"
    return ""
