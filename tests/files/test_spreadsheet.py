import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from edge.files.spreadsheet import TableWriter


@given(st.text('=+-@,;"\t\r\n a1', max_size=8), st.booleans())
def test_no_cell_starts_a_formula_whichever_mark_the_spreadsheet_splits_at(text, decimal_comma):
    TableWriter(file := io.StringIO(), decimal_comma).write(7, text, None)
    for delimiter in ",;":
        cells = [
            cell for row in csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=delimiter) for cell in row
        ]
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
        if delimiter == ",;"[decimal_comma]:
            assert [cell.replace("'", "") for cell in cells] == ["7", text, ""]
