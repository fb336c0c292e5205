"""CSV files as spreadsheets save and open them."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from edge.errors import InputError
from edge.files.toml import read_text

MAX_TABLE_BYTES = 200_000_000
MAX_TITLE_ROWS = 20


def read_table(path: Path, columns: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each row's place in the file, and its cells in the order of `columns`. Rows above the header are titles."""
    text = read_text(path, MAX_TABLE_BYTES)
    columns = list(map(_heading, columns))
    try:
        for delimiter in ",;\t":
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            for titles in itertools.islice(rows, MAX_TITLE_ROWS):
                header = list(map(_heading, titles))
                if set(columns) <= set(header):
                    if twice := [column for column in columns if header.count(column) > 1]:
                        raise InputError(f"{path}: two columns are headed {twice[0]}")
                    places = [header.index(column) for column in columns]
                    return [
                        (f"{path}, line {rows.line_num}", [row[at].strip() if at < len(row) else "" for at in places])
                        for row in rows
                        if "".join(row).strip() and row != titles
                    ]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    raise InputError(f"{path}: it needs a header row with {', '.join(columns)}")


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


class TableWriter:
    """With `decimal_comma`, as a Swedish or German spreadsheet expects: semicolons between cells, and 1,5."""

    def __init__(self, file: TextIO, decimal_comma: bool = False) -> None:
        # All text is quoted, so that a spreadsheet which splits at the other mark starts no new cell within it.
        self._file, self._delimiter, self._point = file, *((";", ",") if decimal_comma else (",", "."))

    def write(self, *cells: str | float | None) -> None:
        self._file.write(self._delimiter.join(map(self._cell, cells)) + "\r\n")

    def _cell(self, value: str | float | None) -> str:
        if not isinstance(value, str):
            return "" if value is None else str(round(value, 3)).replace(".", self._point)
        # An apostrophe keeps a spreadsheet from running the text as a formula.
        inert = re.sub(r"(^|[,;\t\r\n])(?=[\s\"]*[=+@-])", r"\1'", value)
        return '"' + inert.replace('"', '""') + '"'
