import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InputError
from edge.files.spreadsheet import TableWriter, read_table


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


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,A\n", "1,100,000 lines"), (",,,", "1,000,000 characters"), (',"\n"' + "," * 9, "1,000,000 characters")],
)
def test_a_small_file_of_too_many_rows_or_cells_is_refused_before_it_fills_the_memory(tmp_path, rows, message):
    (tmp_path / "grades.csv").write_text("board,grade\n" + rows * (4_800_000 // len(rows)))
    with pytest.raises(InputError, match=message):
        list(read_table(tmp_path / "grades.csv", ("board", "grade")))
