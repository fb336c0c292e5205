import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge.cutting.products import Order
from edge.cutting.sizes import Sizes
from edge.errors import InputError
from edge.orders.order_list import read_orders
from edge.recipe import load_recipe

SOFTWOOD = load_recipe("softwood")
HEAD = "order,grade,length_mm,quantity"
CLEAN = f"{HEAD},price,bin\nDörrar 12,B,1180,1400,12.5,3\nframes,A,600,20,,\n"
ORDERS = (
    Order(number=1, name="Dörrar 12", grade="B", length_mm=1180, quantity=1400, price=12.5, bin=3),
    Order(number=2, name="frames", grade="A", length_mm=600, quantity=20),
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "title rows": f"Week 12\nOrders, to be cut by Friday\n\n{CLEAN}",
    "semicolons and decimal commas": SEMICOLONS,
    "Excel's line about its separator": f"sep=;\n{SEMICOLONS}",
    "tabs": CLEAN.replace(",", "\t"),
    "a quoted decimal comma": CLEAN.replace("12.5", '"12,5"'),
    "letter case": CLEAN.replace(HEAD, "Order,GRADE,Length (mm),Quantity").replace(",B,", ",b,"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , ").replace("r 12", "r\u00a012"),
    "decomposed letters": CLEAN.replace("ö", "o\u0308"),
    "thousands with spaces": SEMICOLONS.replace("1180", "1\u00a0180").replace("1400", "1 400"),
    "thousands with points": SEMICOLONS.replace("1180", "1.180").replace("1400", "1.400"),
    "thousands with commas": CLEAN.replace("1180", '"1,180"').replace("1400", '"1,400.00"'),
    "whole numbers with decimals": CLEAN.replace(",20,", ",20.00,").replace("600", "600.000"),
    "the mill's own columns": "".join(f"{own},{row},\n" for own, row in zip("abc", CLEAN.splitlines(), strict=True)),
    "units and exponents": CLEAN.replace("1180", "1180 mm").replace("12.5", "1.25E+01"),
    "a price in the format for money": CLEAN.replace("12.5", "$12.50"),
    "money after the number": SEMICOLONS.replace("12,5", "12,50\u00a0€"),
    "marks in headings": CLEAN.replace("price,bin", "Price (€),Bin #"),
    "a note that ends in a comma": SEMICOLONS.replace("bin\n", "bin;note\n").replace(";3\n", ';3;"a; b,"\n'),
    "a note of two lines": CLEAN.replace("bin\n", "bin,note\n").replace("20,,\n", '20,,,"a\nb"'),
    "short rows": CLEAN.replace("20,,", "20"),
    "a sum at the foot": f"{CLEAN}Total,,,1420,,\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("orders") / "week.csv"

    def read(text, *recipes):
        path.write_bytes(text.encode())
        return read_orders(path, recipes or [SOFTWOOD])

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_orders(read, form):
    assert read(FORMS[form]) == ORDERS


def test_inches_are_rounded_to_the_millimetre(read):
    orders = read("order;grade;length_in;quantity;width_in\na;A;48;1;5 1/2\nb;A;47 1/4;1;\nc;A;47,125;1;")
    assert [(order.length_mm, order.width_mm) for order in orders] == [(1219, 139.7), (1200, 0), (1197, 0)]


@pytest.mark.parametrize("heading", ["Width, mm", "Width/mm", "width.mm:"])
def test_marks_in_a_heading_do_not_hide_its_column(read, heading):
    assert read(f"order;grade;length_in;quantity;{heading};Total price\nx;A;47¼;5;100;9")[0].part == "A, 100 x 1200 mm"


def test_one_order_may_have_several_parts_and_a_list_may_be_empty(read):
    assert len({order.key for order in read(f"{HEAD}\ndoor,A,2000,2\ndoor,A,800,3\ndoor,B,800,1")}) == 3
    assert read(HEAD) == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row with order, grade, quantity"),
        ("order,grade,quantity", "needs a column headed length_mm or length_in"),
        ("order,grade,length,quantity", "'length' is not known; head it length_mm or length_in"),
        (f"{HEAD},Width", "'width' is not known; head it width_mm or width_in"),
        (f"{HEAD},price_per_m3", "'price_per_m3' is not known"),
        (f"{HEAD},Board width", "'board_width' is not known"),
        (f"{HEAD},ThicknessMM", "'thicknessmm' is not known"),
        (f"{HEAD},Prio.", "head it priority"),
        (f'{HEAD},note\nx,A,900,5,"urgent\ny,B,800,4,\n', 'line 2: a cell begins with a " that is never closed'),
        (f"{HEAD},bin,bin", "two columns are headed bin"),
        (f"{HEAD}\nx,E,900,1", "line 2: order 'x': there is no grade 'E'; the grades are A, B, C, D"),
        (f"{HEAD}\n,A,900,1", "line 2: order is empty"),
        (f"{HEAD}\nx,A,900,", "quantity is empty"),
        (f"{HEAD}\nx,A,2.4,1", "length_mm '2.4' is not a number from 50 to 20000"),
        (f"{HEAD}\nx,A,90 cm,1", "length_mm '90 cm' is not a number"),
        (f"{HEAD}\nx,A,900,1.5", "quantity '1.5' is not a whole number"),
        (f"{HEAD}\nx,A,900,-1", "quantity '-1' is not"),
        (f"{HEAD}\nx,A,900,5.000", "can be read as 5 or 5000"),
        (f"{HEAD},price\nx,A,900,5,1.250", "can be read as 1.25 or 1250"),
        (f"{HEAD},price\nx,A,900,5,12,5", "more fields than headings"),
        (f"{HEAD},length_in\nx,A,900,5,35", "length_mm or length_in, and not both"),
        (f"{HEAD}\nx,A,900,5\nx,a,900,6", "line 3: order 'x' asks for the same part on line 2"),
        (f"{HEAD}\nx\x1b[2J,A,900,5", "no control characters"),
        (f"{HEAD}\nx,A,19990,5", "order 'x': it can never be filled"),
        pytest.param(HEAD + "".join(f"\n{n},A,900,1" for n in range(501)), "limit of 500 rows", id="many"),
        pytest.param("\n" * 1_000_001, "larger than the limit", id="large"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=rf"week\.csv.*{message}") as error:
        read(text)
    assert str(error.value).isprintable()


def test_an_order_that_no_recipe_can_fill_is_refused_by_name(read):
    multisaw, sized = SOFTWOOD.with_saw("multisaw"), replace(SOFTWOOD, sizes=Sizes(width_mm=(100, 150)))
    with pytest.raises(InputError, match=r"order 'x': it can never be filled: no two saws are 1180 mm apart"):
        read(f"{HEAD}\nok,A,900,5\nx,A,1180,5", multisaw)
    with pytest.raises(InputError, match=r"order 'x': it can never be filled: its width"):
        read(f"{HEAD},width_mm\nok,A,900,5,150\nx,A,900,5,125", sized)
    assert read(f"{HEAD}\nx,A,1180,5\ny,clear,300,5", multisaw, SOFTWOOD, load_recipe("clear-blanks"))


@given(st.lists(st.text('0159.,/ -+e"\u0663\0', max_size=7), min_size=4, max_size=4))
def test_any_fields_are_refused_or_give_an_order_within_the_limits(read, fields):
    try:
        orders = read("order;grade;length_mm;quantity;price;bin\nx;A;" + ";".join(fields))
    except InputError as error:
        assert "week.csv" in str(error)
    else:
        assert all(50 <= order.length_mm <= 20_000 and order.quantity >= 0 for order in orders)
