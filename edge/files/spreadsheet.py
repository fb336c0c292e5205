"""CSV files as spreadsheets save and open them."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TextIO

from edge.errors import InputError
from edge.files.toml import read_text

MAX_TABLE_BYTES = 200_000_000
MAX_LINES = 1_100_000  # A spreadsheet holds 1,048,576. Each row costs its reader far more memory than its bytes.
MAX_ROW_CHARACTERS = 1_000_000
MAX_TITLE_ROWS = 20


class NoHeader(InputError):
    """The file may well be a sound table of something else."""


class _OpenQuote(InputError):
    pass


def read_table(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place in the file, and its cells in the order of `columns`."""
    header, rows = read_rows(path, columns)
    places = [header.index(_heading(column)) for column in columns]
    return ((place, [row[at] if at < len(row) else "" for at in places]) for place, row in rows)


def read_rows(
    path: Path,
    columns: Sequence[str],
    max_bytes: int = MAX_TABLE_BYTES,
    other_headings: Mapping[str, Sequence[str]] | None = None,
) -> tuple[list[str], Iterator[tuple[str, list[str]]]]:
    """The header, which is the first row that has `columns`, and each later row with its place in the file.

    A column that is missing may go by one of its `other_headings`. The header then has the column's own name.
    """
    text = read_text(path, max_bytes)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"{path}: over the limit of {MAX_LINES:,} lines")
    columns = list(map(_heading, columns))
    for delimiter in ",;\t":
        rows = _rows(text, delimiter, path)
        for titles in _first_rows(rows):
            header = list(map(_heading, titles))
            for column, others in (other_headings or {}).items():
                if column not in header:
                    header = [column if heading in others else heading for heading in header]
            if set(columns) <= set(header):
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise InputError(f"{path}: two columns are headed {twice[0]}")
                return header, ((f"{path}, line {line}", row) for line, row in rows if any(row) and row != titles)
    raise NoHeader(f"{path}: it needs a header row with {', '.join(columns)}")


def _first_rows(rows: Iterator[tuple[int, list[str]]]) -> Iterator[list[str]]:
    with contextlib.suppress(_OpenQuote):  # With the wrong delimiter, quotes need not pair up.
        yield from (row for _, row in itertools.islice(rows, MAX_TITLE_ROWS))


def _rows(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    row_characters, first_line, ended = 0, 1, False

    def lines() -> Iterator[str]:
        nonlocal row_characters, ended
        for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n|\Z)", text):
            row_characters += line.end() - line.start()
            if row_characters > MAX_ROW_CHARACTERS:
                raise csv.Error(f"a row is over the limit of {MAX_ROW_CHARACTERS:,} characters")
            yield line[0]
        ended = True

    rows = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            if ended:  # All later rows have become part of one cell.
                raise _OpenQuote(f'{path}, line {first_line}: a cell begins with a " that is never closed')
            row_characters, first_line = 0, rows.line_num + 1
            yield rows.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None


def _heading(cell: str) -> str:
    """`Length (mm)` is `length_mm`."""
    return "_".join(re.findall(r"[^\s()\[\]-]+", cell.lower()))


class TableWriter:
    """With `decimal_comma`, as a Swedish or German spreadsheet expects: semicolons between cells, and 1,5."""

    def __init__(self, file: TextIO, decimal_comma: bool = False) -> None:
        # All text is quoted, so that a spreadsheet which splits at the other mark starts no new cell within it.
        self._file, self._delimiter, self._point = file, *((";", ",") if decimal_comma else (",", "."))

    def write(self, *cells: str | float | Decimal | None) -> None:
        self._file.write(self._delimiter.join(map(self._cell, cells)) + "\r\n")

    def _cell(self, value: str | float | Decimal | None) -> str:
        if isinstance(value, Decimal):  # It keeps all of its places.
            return f"{value:f}".replace(".", self._point)
        if not isinstance(value, str):
            return "" if value is None else str(round(value, 3)).replace(".", self._point)
        # An apostrophe keeps a spreadsheet from running the text as a formula.
        inert = re.sub(r"(^|[,;\t\r\n])(?=[\s\"]*[=+@-])", r"\1'", value)
        return '"' + inert.replace('"', '""') + '"'
